"""The simulator's folder: a configuration for `umi serve`, tactile recipes, and `sim.json`."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomli_w

from umi_daemon.model.errors import ConflictError
from umi_daemon.model.files import write_atomically, write_json
from umi_daemon.model.slots import TACTILE_SLOTS
from umi_daemon.sim import gel
from umi_daemon.sim.remote import ADDRESSES_FILE, CONFIG_FILE
from umi_daemon.sim.simulator import Simulator

CAMERA_SERIALS = {
    "left_wrist": "XCA28Z0023m",
    "right_wrist": "XCA28Z0024m",
    **{slot: f"GSPS01A28Z{number:04}" for number, slot in enumerate(TACTILE_SLOTS, start=69)},
}


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """The lock file stays, and marks the folder as one that a simulator may write to again."""
    lock, config = folder / "sim.lock", folder / CONFIG_FILE
    if config.exists() and not lock.exists():
        raise ConflictError("folder_in_use", f"{config}: not a simulator's; choose another --dir")
    folder.mkdir(parents=True, exist_ok=True)
    with lock.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConflictError("folder_in_use", f"{folder}: a simulator is running here") from None
        (folder / ADDRESSES_FILE).unlink(missing_ok=True)
        try:
            yield
        finally:
            (folder / ADDRESSES_FILE).unlink(missing_ok=True)


def write_config(folder: Path, simulator: Simulator, http_port: int, headset_port: int) -> None:
    recipes = folder / "calibration/tactile"
    recipes.mkdir(parents=True, exist_ok=True)
    for slot in TACTILE_SLOTS:
        write_json(recipes / f"{CAMERA_SERIALS[slot]}.json", gel.recipe(slot))
    config = {
        "data_dir": "data",
        "calibration_dir": "calibration",
        "device_id": "simulator",
        "http": {"port": http_port},
        "disk": {"limit_percent": 98},
        "headset": {"port": headset_port},
        "grippers": {"ports": [str(gripper.port) for gripper in simulator.grippers.values()]},
        "voice": {"player": ["true"]},
        "cameras": {
            slot: {"url": stream.url, "serial": CAMERA_SERIALS[slot]}
            for slot, stream in simulator.streams.items()
        },
    }
    write_atomically(folder / CONFIG_FILE, tomli_w.dumps(config).encode())
