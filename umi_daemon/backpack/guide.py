"""The operator's guide: prompts, tones, LED patterns, flags and discards, from their tables."""

from umi_daemon.control.lights import LEGEND
from umi_daemon.control.messages import Prompt, Tone
from umi_daemon.model.base import Model
from umi_daemon.model.discard_words import DISCARDS, DISCARDS_BY_STREAM
from umi_daemon.model.flag_words import DETAILS, FLAGS
from umi_daemon.model.text import LANGUAGES, Language, Translated


class LightStep(Model):
    rgb: tuple[int, int, int]
    blink_ms: int
    breathe_ms: int
    duration_ms: int  # 0 lasts as long as its cause


class ToneHelp(Translated):
    message: str


class FlagHelp(Translated):
    name: str
    advice: str


class FlagDetail(Translated):
    """Both have the same figures in braces."""

    stored: str
    message: str


class DiscardHelp(Translated):
    message: str
    advice: str


class Guide(Model):
    prompts: dict[str, dict[Language, str]]  # by name
    tones: dict[str, ToneHelp]  # by name
    lights: dict[str, list[LightStep]]
    flags: dict[str, FlagHelp]  # by code
    flag_details: list[FlagDetail]
    discards: dict[str, DiscardHelp]  # by reason, and by `reason:stream` where it can say which


def make_guide() -> Guide:
    discards = {str(reason): each for reason, each in DISCARDS.items()}
    discards |= {":".join(key): each for key, each in DISCARDS_BY_STREAM.items()}
    return Guide(
        prompts={
            prompt.name.lower(): {each: prompt.value.within(each) for each in LANGUAGES}
            for prompt in Prompt
        },
        tones={tone.name.lower(): ToneHelp(message=tone.value) for tone in Tone},
        lights={
            name: [
                LightStep(
                    rgb=light.colour.value,
                    blink_ms=light.blink_ms,
                    breathe_ms=light.breathe_ms,
                    duration_ms=duration_ms,
                )
                for light, duration_ms in steps
            ]
            for name, steps in LEGEND.items()
        },
        flags={code: FlagHelp(name=flag.name, advice=flag.advice) for code, flag in FLAGS.items()},
        flag_details=[FlagDetail(stored=stored, message=said) for stored, said in DETAILS.items()],
        discards={
            key: DiscardHelp(message=each.trouble, advice=each.action)
            for key, each in discards.items()
        },
    )
