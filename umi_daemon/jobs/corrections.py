"""A backpack's calibration as it is now, to correct the takes that were recorded before."""

from pathlib import Path

from umi_daemon.devices.calibration_store import RigCalibration
from umi_daemon.export.plan.corrections import Corrections, Kind
from umi_daemon.model.calibration import TactileRecipe, default_tcp_offsets
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.files import read_json
from umi_daemon.model.slots import WRIST_SIZES, WRIST_SLOTS, Side, at_size
from umi_daemon.model.status import RigStatus
from umi_daemon.model.text import Text

RIG_FILE = "rig.json"


def stored_calibration(folder: Path) -> tuple[RigCalibration, dict[str, TactileRecipe]]:
    """With the recipes by serial. Unlike the store, it creates nothing, and never falls back."""
    rig = folder / RIG_FILE
    files = sorted((folder / "tactile").glob("[!.]*.[jJ][sS][oO][nN]"))
    return (
        read_json(rig, RigCalibration) if rig.exists() else RigCalibration(),
        {file.stem.casefold(): read_json(file, TactileRecipe) for file in files},
    )


def present_calibration(
    folder: Path, device_id: str, status: RigStatus, *, handheld: bool
) -> Corrections:
    """It blocks. The takes are `handheld` unless all of them are a robot's.

    A lens is stored in its gripper, and a TCP offset is for the gripper that is on that side now.
    """
    rig, recipes = stored_calibration(folder)
    offsets = default_tcp_offsets() | rig.tcp_offsets
    tables: dict[Kind, dict[str, object]] = {
        Kind.LATENCY: {**rig.camera_latencies_ms, **rig.latencies_ms},
        Kind.RECIPE: {**recipes},
        Kind.LENS: {},
        Kind.TCP_OFFSET: {},
    }
    for side in Side if handheld else ():
        gripper = status.grippers.get(side)
        if not (gripper and gripper.connected):
            message = Text(
                "Plug in the {side} gripper, which holds part of the present calibration, or "
                "export with the recorded one.",
                side=side.text,
            )
            raise ConflictError("gripper_needed", message)
        tables[Kind.TCP_OFFSET][gripper.serial or side.value] = offsets[side]
        for size in WRIST_SIZES if gripper.serial else [status.wrist_size]:
            if lens := gripper.lens(size).own:
                tables[Kind.LENS][at_size(gripper.serial, size) or WRIST_SLOTS[side]] = lens
    if not any(tables.values()):
        message = Text(
            "This backpack has no calibration for these takes. Calibrate first, or export with "
            "the recorded one."
        )
        raise ConflictError("no_calibration", message)
    folded = {kind: {k.casefold(): v for k, v in each.items()} for kind, each in tables.items()}
    return Corrections.model_validate(folded | {"backpack": device_id, "ignore_unmatched": True})
