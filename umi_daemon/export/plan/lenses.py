"""Whose calibration undistorts a wrist camera: never another lens's, unless the user asks."""

from enum import StrEnum

from umi_daemon.export.plan.options import ExportOptions, supplied_for
from umi_daemon.model.base import Model
from umi_daemon.model.calibration import (
    Fisheye,
    FisheyeSource,
    default_fisheye,
    is_centred,
    source_of,
)
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE

LACKS = {
    FisheyeSource.NONE: "no lens calibration",
    FisheyeSource.REFERENCE: "no lens calibration of its own, only the maker's typical values",
    FisheyeSource.OTHER_SIZE: "a lens calibration only for another picture size",
}


class LensSource(StrEnum):
    OWN = "own"  # frozen in the recording
    SUPPLIED = "supplied"
    REFERENCE = "reference"


class Lens(Model):
    source: LensSource
    fisheye: Fisheye


def lens_of(slot: str, record: CameraRecord, options: ExportOptions) -> Lens:
    """The camera's own, or else the one that the user chose for it."""
    if record.own_fisheye:
        return Lens(source=LensSource.OWN, fisheye=record.own_fisheye)
    camera = f"{slot} ({record.serial})" if record.serial else slot
    if lens := chosen_lens(slot, record.serial, options):
        cx, cy, size = lens.fisheye.cx, lens.fisheye.cy, "{}x{}".format(*GRIPPER_CAMERA_SIZE)
        if is_centred(cx, cy, GRIPPER_CAMERA_SIZE):
            return lens
        raise InvalidInputError(
            "missing_lens_calibration",
            f"the lens supplied for {camera} has its centre at ({cx:g}, {cy:g}), so it is for "
            f"another picture size; supply one in pixels of {size}",
        )
    raise InvalidInputError(
        "missing_lens_calibration",
        f"{camera} was recorded with {LACKS[record.fisheye_source]}; supply one (--lens), export "
        "the wrist cameras without undistortion (--raw-wrist), or accept the maker's typical lens "
        "(--reference-lens)",
    )


def chosen_lens(slot: str, serial: str, options: ExportOptions) -> Lens | None:
    if fisheye := supplied_for(slot, serial, options.lenses):
        typical = source_of(fisheye) is FisheyeSource.REFERENCE
        return Lens(
            source=LensSource.REFERENCE if typical else LensSource.SUPPLIED, fisheye=fisheye
        )
    if options.reference_lens:
        return Lens(source=LensSource.REFERENCE, fisheye=default_fisheye())
    return None
