"""GR00T's pose arithmetic and its processor, as lerobot has them. Takes and gives plain lists."""

import numpy as np
import torch
from lerobot.policies.groot.processor_groot import GrootN17ActionDecodeStep, GrootN17PackInputsStep
from lerobot.policies.groot.utils import homogeneous_to_xyz_rot6d, xyz_rot6d_to_homogeneous
from lerobot.processor import TransitionKey


def relative(states, chunks):
    """Each chunk as its state sees it: as matrices, and as the nine values that GR00T learns.

    The port's own processor makes poses absolute, but refuses to make them relative.
    """
    poses = np.linalg.inv(_matrices(states))[:, None] @ _matrices(chunks)
    values = [[homogeneous_to_xyz_rot6d(pose) for pose in chunk] for chunk in poses]
    return poses.tolist(), np.array(values).tolist()


def decode(config, statistics, state, normalised):
    """What a policy answers, by group, when it sees that state and its model gives that chunk."""
    known = {"modality_config": config, "raw_stats": statistics}
    pack = GrootN17PackInputsStep(**known)
    seen = torch.cat(
        [torch.tensor(state[key])[:, -1] for key in config["state"]["modality_keys"]], 1
    )
    pack({TransitionKey.OBSERVATION: {"observation.state": seen}})
    step = GrootN17ActionDecodeStep(**known, use_relative_action=True, pack_step=pack)
    groups = {key: torch.tensor([normalised[key]]) for key in config["action"]["modality_keys"]}
    decoded = step({TransitionKey.ACTION: torch.cat([*groups.values()], 2)})[TransitionKey.ACTION]
    parts = decoded.split([group.shape[2] for group in groups.values()], 2)
    return {key: part.tolist() for key, part in zip(groups, parts, strict=True)}


def _matrices(values):
    return np.apply_along_axis(xyz_rot6d_to_homogeneous, -1, np.array(values))
