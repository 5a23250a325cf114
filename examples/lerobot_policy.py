"""A checkpoint of `lerobot-train` as a function, from `umi_daemon.deploy`'s inputs to actions.

Copy this file to where lerobot 0.6 is installed. It serves for ACT, Diffusion, SmolVLA and pi0.

    policy = LerobotPolicy("outputs/train/RUN")
    observation = deployment.observe("Put the cup on the saucer", rows=policy.rows)
    targets = deployment.targets(policy(observation.inputs), observation)
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs import PreTrainedConfig
from lerobot.policies import get_policy_class, make_pre_post_processors
from numpy.typing import NDArray
from safetensors.torch import load_model

STATE = "observation.state"
WEIGHTS = "model.safetensors"


class LerobotPolicy:
    def __init__(self, checkpoint: str | os.PathLike[str], device: str | None = None) -> None:
        """`checkpoint` is a checkpoint's folder, or a run's for its last one. `device` is by
        default the one that it was trained on, or else the best that this machine has.
        """
        folder = _model_folder(Path(checkpoint))
        config = PreTrainedConfig.from_pretrained(folder)
        config.device = device or config.device
        if hasattr(config, "pretrained_backbone_weights"):
            config.pretrained_backbone_weights = None  # the checkpoint has them, so fetch none
        # Not `from_pretrained`, which leaves weights random if it cannot load them.
        self._network = get_policy_class(config.type)(config)
        load_model(self._network, folder / WEIGHTS, strict=True)
        self._network.to(config.device).eval()
        # These have the dataset's statistics, and the rename map if training had one.
        self._before, self._after = make_pre_post_processors(
            config,
            str(folder),
            preprocessor_overrides={"device_processor": {"device": config.device}},
        )
        self._has_time_axis = config.observation_delta_indices is not None
        self.rows: int = config.n_obs_steps  # that it sees at once

    @torch.inference_mode()
    def __call__(self, inputs: Mapping[str, Any]) -> NDArray[np.float32]:
        """A chunk, `[steps, values]`, in the dataset's units. It keeps nothing between calls."""
        batch = {
            key: torch.from_numpy(value) if isinstance(value, np.ndarray) else value
            for key, value in inputs.items()
        }
        for key, feature in self._network.config.image_features.items():
            if key in batch and tuple(batch[key].shape[-3:]) != tuple(feature.shape):
                raise ValueError(f"{key}: the checkpoint and the description differ in its size")
        states = batch[STATE].reshape(1, -1, batch[STATE].shape[-1])
        if states.shape[1] != self.rows:
            raise ValueError(f"this policy needs the inputs of observe(..., rows={self.rows})")
        if self._has_time_axis:
            batch[STATE] = states  # as in training, where even a single state had that axis
        chunk = self._network.predict_action_chunk(self._before(batch))
        return np.asarray(self._after(chunk.float())[0].cpu(), np.float32)


def _model_folder(path: Path) -> Path:
    for folder in (path, path / "pretrained_model", path / "checkpoints/last/pretrained_model"):
        if (folder / WEIGHTS).is_file():
            return folder
    raise FileNotFoundError(f"{path}: has no {WEIGHTS}; give the --output_dir of lerobot-train")
