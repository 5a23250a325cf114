"""Stand-ins for the published models that SmolVLA and pi0 start from, with nothing downloaded.

Each is lerobot's own network, very small and with random weights. It lies in a folder that is named
as the published one is, so a command that is run beside it needs no change.
"""

from contextlib import chdir

from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.policies.pi0 import modeling_pi0
from lerobot.policies.pi_gemma import PaliGemmaForConditionalGenerationWithPiGemma
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    PreTrainedTokenizerFast,
    SmolVLMConfig,
    SmolVLMForConditionalGeneration,
    SmolVLMImageProcessor,
    SmolVLMProcessor,
    SmolVLMVideoProcessor,
)

WIDTH = 32
LAYERS = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2}
WORDS = ["<pad>", "<unk>", "<image>", "<fake>", "<global>", "<end>", "the", "block", "cup"]


def smolvla(folder):
    """lerobot/smolvla_base has these three cameras, and six values."""
    name = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    marks = {"image_token": "<image>", "fake_image_token": "<fake>"}
    marks |= {"global_image_token": "<global>", "end_of_utterance_token": "<end>"}
    tokenizer = _tokenizer(extra_special_tokens=marks)
    processor = SmolVLMProcessor(SmolVLMImageProcessor(), tokenizer, SmolVLMVideoProcessor())
    processor.save_pretrained(folder / name)
    text = {"vocab_size": len(WORDS), "num_key_value_heads": 1, "head_dim": 16, "pad_token_id": 0}
    config = SmolVLMConfig(
        text_config=LAYERS | text | {"num_hidden_layers": 2},
        vision_config=LAYERS | {"num_hidden_layers": 1, "image_size": 512, "patch_size": 32},
        scale_factor=4,
        pad_token_id=0,
    )
    SmolVLMForConditionalGeneration(config).save_pretrained(folder / name)
    _base(folder, "smolvla", ("camera1", "camera2", "camera3"), 256, 6, load_vlm_weights=True)


def pi0(folder):
    """lerobot/pi0_base has these three cameras. No flag makes pi0 small, so it is patched."""

    def small_paligemma(config):
        config.text_config.vocab_size = len(WORDS)
        config.vision_config.update(LAYERS | {"num_hidden_layers": 1, "projection_dim": WIDTH})
        config.vision_config.patch_size = 56
        return PaliGemmaForConditionalGenerationWithPiGemma(config)

    modeling_pi0.PaliGemmaForConditionalGenerationWithPiGemma = small_paligemma
    modeling_pi0.get_gemma_config = lambda _: modeling_pi0.GemmaConfig(WIDTH, 1, WIDTH, 8, 1, 4)
    _tokenizer().save_pretrained(folder / "google/paligemma-3b-pt-224")
    _base(folder, "pi0", ("base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb"), 224, 32)


def _tokenizer(**options):
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    return PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", **options)


def _base(folder, kind, cameras, side, values, **options):
    picture = PolicyFeature(FeatureType.VISUAL, (3, side, side))
    config = make_policy_config(
        kind,
        device="cpu",
        input_features={f"observation.images.{name}": picture for name in cameras}
        | {"observation.state": PolicyFeature(FeatureType.STATE, (values,))},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (values,))},
        **options,
    )
    with chdir(folder):
        for part in (get_policy_class(kind)(config), *make_pre_post_processors(config)):
            part.save_pretrained(f"lerobot/{kind}_base")
