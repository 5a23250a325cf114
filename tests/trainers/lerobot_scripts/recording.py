"""Datasets that lerobot records, converts and reads itself. It runs in both versions."""

import inspect

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def record(root, features, episodes):
    """Each episode is a list of frames, and each frame has its `task`."""
    dataset = LeRobotDataset.create("local/found", 30, features, root=root)
    takes_task_apart = "task" in inspect.signature(dataset.add_frame).parameters
    for frames in episodes:
        for frame in frames:
            arrays = {key: np.array(*value) for key, value in frame.items() if key != "task"}
            if takes_task_apart:
                dataset.add_frame(arrays, frame["task"])
            else:
                dataset.add_frame(arrays | {"task": frame["task"]})
        dataset.save_episode()
    if hasattr(dataset, "finalize"):
        dataset.finalize()


def convert(root, data_file_size_in_mb):
    from lerobot.scripts.convert_dataset_v21_to_v30 import convert_dataset

    convert_dataset("local/found", None, data_file_size_in_mb, root=root, push_to_hub=False)


def items(root, keys):
    """As lists, since each Python has another numpy."""
    dataset = LeRobotDataset("local/found", root=root)
    every = (dataset[row] for row in range(len(dataset)))
    return [{key: np.asarray(item[key]).tolist() for key in keys} for item in every]
