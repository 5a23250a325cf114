"""lerobot's side of the export benchmark. It runs in the judge's interpreter and prints JSON.

Its argument is a folder with our export, `ours`, and the pictures in `pictures.pickle`.
"""

import json
import os
import pickle
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.utils.constants import DEFAULT_FEATURES

CORES = len(os.sched_getaffinity(0))
FASTEST = {
    "streaming_encoding": True,
    "rgb_encoder": RGBEncoderConfig(vcodec="h264", preset="ultrafast", g=10, crf=25),
    "encoder_threads": 1,
    "encoder_queue_maxsize": 0,  # no limit: a full queue drops frames
}


def decode(jpegs, pixel_map):
    """One camera's pictures in RGB, made with none of our code."""
    pictures = (cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB) for jpeg in jpegs)
    if pixel_map is None:
        return list(pictures)
    return [cv2.remap(picture, *pixel_map, cv2.INTER_LINEAR) for picture in pictures]


def write(out, ours, pictures, **settings):
    """The seconds that lerobot takes to write our columns and these pictures."""
    info = json.loads((ours / "meta/info.json").read_text())
    features = {
        key: {"dtype": each["dtype"], "shape": tuple(each["shape"]), "names": each["names"]}
        for key, each in info["features"].items()
        if key not in DEFAULT_FEATURES
    }
    table = pq.read_table(ours / "data").to_pydict()
    columns = pictures | {
        key: np.array(table[key], each["dtype"]).reshape(-1, *each["shape"])
        for key, each in features.items()
        if key in table
    }
    began_s = time.monotonic()
    dataset = LeRobotDataset.create("bench/theirs", info["fps"], features, out, **settings)
    for row in range(info["total_frames"]):
        dataset.add_frame({"task": "blocks", **{key: each[row] for key, each in columns.items()}})
    dataset.save_episode()
    dataset.finalize()
    return time.monotonic() - began_s


def main(folder):
    cameras = pickle.loads((folder / "pictures.pickle").read_bytes())
    began_s = time.monotonic()
    with ThreadPoolExecutor(CORES) as threads:
        decoded = threads.map(lambda camera: decode(*camera), cameras.values())
        pictures = dict(zip(cameras, decoded, strict=True))
    decode_s = time.monotonic() - began_s
    write_s = write(folder / "theirs", folder / "ours", pictures, **FASTEST)
    print(json.dumps({"decode_s": decode_s, "write_s": write_s}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
