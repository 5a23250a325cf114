"""Which open width a take's grippers are exported with."""

from collections.abc import Iterable, Mapping

from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.model.calibration import gripper_geometry
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.slots import Side


def measured_widths_m(headers: Iterable[EpisodeHeader]) -> dict[str, float]:
    """By serial, each gripper's first measurement, which also serves for the takes before it."""
    widths_m: dict[str, float] = {}
    for header in sorted(headers, key=lambda header: (header.started_wall_ns, header.number)):
        for gripper in header.rig.grippers.values():
            if gripper.serial and gripper.open_width_m:
                widths_m.setdefault(gripper.serial.casefold(), gripper.open_width_m)
    return widths_m


def open_widths_m(
    header: EpisodeHeader, options: ExportOptions, measured_m: Mapping[str, float]
) -> dict[Side, float]:
    """The user's, or else the take's own, or that of another take, or the maker's."""
    given_m = options.open_width_mm and options.open_width_mm / 1000
    return {
        side: given_m
        or gripper.open_width_m
        or measured_m.get(gripper.serial.casefold(), gripper_geometry().open_width_m)
        for side, gripper in header.rig.grippers.items()
        if side in options.hands.sides
    }
