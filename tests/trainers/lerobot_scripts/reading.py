"""What lerobot makes of a dataset."""

from pathlib import Path

import numpy as np
import torch
from lerobot.configs import FeatureType, NormalizationMode
from lerobot.datasets.language_render import active_at
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.datasets.streaming_dataset import StreamingLeRobotDataset
from lerobot.processor import NormalizerProcessorStep, TransitionKey
from lerobot.processor.converters import create_transition
from lerobot.utils.feature_utils import dataset_to_policy_features

from tools.check_lerobot import check

STATE = "observation.state"


def load(root, **options):
    return LeRobotDataset(f"local/{Path(root).name}", root=root, **options)


def verdict(root):
    return check(Path(root), None, 1)


def batch_of_one(root, row, rows):
    """Of the features that a policy takes, with so many rows up to that one."""
    meta = load(root).meta
    features = dataset_to_policy_features(meta.features)
    keys = [key for key, each in features.items() if each.type is not FeatureType.ACTION]
    window = {key: [n / meta.fps for n in range(1 - rows, 1)] for key in keys} if rows > 1 else None
    item = load(root, delta_timestamps=window)[row]
    return {key: item[key][None].numpy() for key in keys} | {"task": [item["task"]]}


def subtasks(root):
    """The one that is active at each row, or None."""
    return [_subtask(item) for item in load(root).hf_dataset]


def streamed_subtasks(root):
    return [_subtask(item) for item in _streamed(root)]


def pictures(root, slot, rows, backend):
    """In RGB, read in the order given."""
    dataset = load(root, video_backend=backend, return_uint8=True)
    return [dataset[row][f"observation.images.{slot}"].permute(1, 2, 0).numpy() for row in rows]


def streamed_pictures(root, slot):
    """Their red, from 0 to 255."""
    return [255 * item[f"observation.images.{slot}"][0].numpy() for item in _streamed(root)]


def _streamed(root):
    items = StreamingLeRobotDataset("local/streamed", root=root, buffer_size=1)
    return sorted(items, key=lambda item: int(item["index"]))


def _subtask(item):
    said = item["language_persistent"]
    active = active_at(float(item["timestamp"]), persistent=said, style="subtask")
    return active and active["content"]


def normalised(root, mode, states, actions):
    meta = load(root).meta
    modes = dict.fromkeys((FeatureType.STATE, FeatureType.ACTION), NormalizationMode[mode])
    features = dataset_to_policy_features(meta.features)
    states, actions = (torch.from_numpy(np.array(each, np.float32)) for each in (states, actions))
    step = NormalizerProcessorStep(features, modes, meta.stats)
    done = step(create_transition({STATE: states}, actions))
    return done[TransitionKey.OBSERVATION][STATE].numpy(), done[TransitionKey.ACTION].numpy()
