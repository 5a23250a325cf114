"""Saves every sample that UMI's own loader gives, as `<dataset>.npz`. Runs in the judge's Python.

load.py DATASET...
"""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml
from diffusion_policy.dataset.umi_dataset import UmiDataset

for folder in map(Path, sys.argv[1:]):
    task = yaml.safe_load((folder / "umi_task.yaml").read_text())
    settings = task["dataset"] | {"dataset_path": folder / "dataset.zarr.zip", "val_ratio": 0}
    assert settings.pop("_target_") == f"{UmiDataset.__module__}.UmiDataset"
    assert (settings["shape_meta"], settings["pose_repr"]) == (
        task["shape_meta"],
        task["pose_repr"],
    )
    dataset = UmiDataset(**settings)
    samples = []
    # It adds noise to the start pose, which would hide a small error.
    with patch("numpy.random.normal", lambda scale, size: np.zeros(size)):
        for index in range(len(dataset)):
            sample = dataset[index]
            assert sample["obs"].keys() == task["shape_meta"]["obs"].keys()
            arrays = {"action": sample["action"], **sample["obs"]}
            for key, meta in {
                "action": task["shape_meta"]["action"],
                **task["shape_meta"]["obs"],
            }.items():
                assert arrays[key].shape == (meta["horizon"], *meta["shape"]), key
                if meta.get("type") == "rgb":
                    arrays[key] = (255 * arrays[key]).round().byte()
            samples.append(arrays)
    np.savez(
        f"{folder}.npz",
        row=[row for row, *_ in dataset.sampler.indices],
        **{key: np.stack([sample[key].numpy() for sample in samples]) for key in samples[0]},
    )
