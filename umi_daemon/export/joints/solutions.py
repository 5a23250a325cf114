"""Each take's last solution, kept in the cache.

A pre-check, the preparing and every later export of the take ask for the same one.
"""

import hashlib
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import to_json

from umi_daemon import kinematics
from umi_daemon.export.cache import Cache, store
from umi_daemon.kinematics.follow import ArmPath, Following, follow
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.model.arm import TOLERANCE_DEG, TOLERANCE_M, Placement, Robot, Trouble

FILE = "joints.npz"  # one for each take, so that trying many arms fills no disk
TROUBLES = TypeAdapter(list[Trouble])


def solution(
    robot: Robot, placement: Placement, hands: HandPaths, folder: Path, episode_id: str
) -> Following:
    """What `follow` gives. `folder` is the cache's."""
    key = _key(robot, placement, hands)
    with (
        suppress(OSError, EOFError, BadZipFile, KeyError, ValueError),
        (folder / episode_id / FILE).open("rb") as file,
        np.load(file) as kept,
    ):
        if kept["key"].item() == key:
            return _following(kept, hands)
    following = follow(robot, placement, hands)
    arrays = {"key": key, **_arrays(following)}
    with suppress(OSError):  # a full disk, or an eviction just now, costs only time
        path = Cache(folder).episode_folder(episode_id) / FILE
        store(path, lambda file: np.savez(file, **arrays))
    return following


def _key(robot: Robot, placement: Placement, hands: HandPaths) -> str:
    """Of everything that `follow` is given, so that no trim or correction has to be known here."""
    facts = (TOLERANCE_M, TOLERANCE_DEG, robot, placement, [*hands.poses], hands.fps, hands.start_s)
    key = hashlib.sha256(_solver() + to_json(facts))
    for values in (hands.known, *hands.poses.values(), *hands.widths_m.values()):
        key.update(values.tobytes())
    return key.hexdigest()


@cache
def _solver() -> bytes:
    """Any change to it may give other joints."""
    sources = sorted(Path(kinematics.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()


def _arrays(following: Following) -> dict[str, Any]:
    return {
        "followed": following.followed,
        "troubles": TROUBLES.dump_json(following.troubles),
        **{
            f"{side}.{field.name}": getattr(arm, field.name)
            for side, arm in following.arms.items()
            for field in fields(ArmPath)
        },
    }


def _following(kept: Any, hands: HandPaths) -> Following:
    def value(name: str) -> Any:
        array = kept[name]
        return array if array.ndim else array.item()

    return Following(
        arms={
            side: ArmPath(*(value(f"{side}.{field.name}") for field in fields(ArmPath)))
            for side in hands.poses
        },
        followed=value("followed"),
        troubles=TROUBLES.validate_json(value("troubles")),
    )
