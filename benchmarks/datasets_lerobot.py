"""lerobot's side of the datasets' benchmark. It runs in the judge's interpreter and prints JSON.

Usage: datasets_lerobot FOLDER. That has our exports `standard`, `compact` and `trainer`. The first
two have a `.pickle` beside them, with each camera's JPEG for every row, and its rectification map.
"""

import json
import pickle
import random
import sys
import time
from pathlib import Path

import cv2
import torch
from lerobot.datasets import video_utils
from lerobot.datasets.lerobot_dataset import LeRobotDataset

from benchmarks.export_lerobot import FASTEST, decode, write

# How often each is read in a round. The first two differ by a few percent, and the others widely.
TURNS = {"best": 4, "standard": 4, "trainer": 2, "compact": 1}
ROUNDS = 100
COMPARE_EVERY = 7  # rows, which meets every distance from a keyframe alike
REOPENED_ROWS = 50


def pictures_of(root, every=1):
    cameras = pickle.loads(root.with_suffix(".pickle").read_bytes())
    return {key: decode(jpegs[::every], pixel_map) for key, (jpegs, pixel_map) in cameras.items()}


def errors(root, originals):
    """The mean squared error of each picture in RGB, by camera."""
    dataset = LeRobotDataset("bench/read", root, return_uint8=True)
    found = {key: [] for key in originals}
    for number, row in enumerate(range(0, len(dataset), COMPARE_EVERY)):
        sample = dataset[row]
        for key, pictures in originals.items():
            seen = sample[key].permute(1, 2, 0).contiguous().numpy()
            found[key].append(cv2.norm(seen, pictures[number], cv2.NORM_L2SQR) / seen.size)
    return found


def read_s(dataset):
    row, began_s = random.randrange(len(dataset)), time.perf_counter()
    dataset[row]
    return time.perf_counter() - began_s


def row_s(folder, **options):
    """The mean for a random row. The datasets take turns row by row, so drift hits all alike."""
    datasets = {name: LeRobotDataset("bench/read", folder / name, **options) for name in TURNS}
    for dataset in datasets.values():
        dataset[0]  # opens the videos
    took_s = dict.fromkeys(TURNS, 0.0)
    for _ in range(ROUNDS):
        for name in random.sample(list(TURNS), sum(TURNS.values()), counts=TURNS.values()):
            took_s[name] += read_s(datasets[name]) / (ROUNDS * TURNS[name])
    return took_s


def reopened(root):
    """The speed of reading if each video must be opened first, against that if it is open."""
    dataset = LeRobotDataset("bench/read", root, return_uint8=True)
    closed_s = open_s = 0.0
    for _ in range(REOPENED_ROWS):
        video_utils._default_decoder_cache.clear()
        closed_s += read_s(dataset)
        open_s += read_s(dataset)
    return open_s / closed_s


def main(folder):
    standard, compact = folder / "standard", folder / "compact"
    write(folder / "best", standard, pictures_of(standard), **FASTEST)
    originals = pictures_of(standard, COMPARE_EVERY)
    found = {name: errors(folder / name, originals) for name in ("best", "standard")}
    found["compact"] = errors(compact, pictures_of(compact, COMPARE_EVERY))
    ways = {"by default": row_s(folder)}
    torch.set_num_threads(1)  # as in a worker of lerobot-train, which also asks for bytes
    ways["as in training"] = row_s(folder, return_uint8=True)
    print(json.dumps({"errors": found, "row_s": ways, "reopened": reopened(standard)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
