"""lerobot's side of the export benchmark. It runs in the judge's interpreter and prints JSON.

Usage: export_lerobot.py OUR_EXPORT. Beside that lies `pictures.pickle`, with each camera's JPEG
for every row, and its rectification map.
"""

import json
import os
import pickle
import random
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
SAMPLES = 60
PNG_THREADS_PER_CAMERA = 4  # as in lerobot-record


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


def read(root, pictures):
    """Random rows, as training reads them, and how near they are to the pictures."""
    dataset = LeRobotDataset("bench/read", root)
    dataset[0]  # opens the decoders
    rows = random.Random(0).choices(range(len(dataset)), k=SAMPLES)
    took_s, errors = 0.0, []
    for row in rows:
        began_s = time.monotonic()
        sample = dataset[row]
        took_s += time.monotonic() - began_s
        for key, originals in pictures.items():
            seen = sample[key].mul(255).round().byte().permute(1, 2, 0).contiguous().numpy()
            errors.append(cv2.norm(seen, originals[row], cv2.NORM_L2SQR) / seen.size)
    return {
        "samples_per_s": SAMPLES / took_s,
        "psnr_db": 10 * np.log10(255**2 / np.mean(errors)),
        "video_mb": sum(video.stat().st_size for video in root.rglob("*.mp4")) / 1e6,
    }


def main(ours):
    folder = ours.parent
    cameras = pickle.loads((folder / "pictures.pickle").read_bytes())
    began_s = time.monotonic()
    with ThreadPoolExecutor(CORES) as threads:
        decoded = threads.map(lambda camera: decode(*camera), cameras.values())
        pictures = dict(zip(cameras, decoded, strict=True))
    decode_s = time.monotonic() - began_s
    writers = {
        "best": {
            "streaming_encoding": True,
            "rgb_encoder": RGBEncoderConfig(vcodec="h264", preset="ultrafast", g=10, crf=25),
            "encoder_threads": 1,
            "encoder_queue_maxsize": 0,  # no limit: a full queue drops frames
        },
        "defaults": {"image_writer_threads": PNG_THREADS_PER_CAMERA * len(pictures)},
    }
    report = {"decode_s": decode_s, "ours": read(ours, pictures)}
    for name, settings in writers.items():
        write_s = write(folder / name, ours, pictures, **settings)
        report[name] = {"write_s": write_s, **read(folder / name, pictures)}
    print(json.dumps(report))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
