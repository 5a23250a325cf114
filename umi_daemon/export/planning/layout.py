"""What the takes of one dataset must have in common."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from umi_daemon.export.plan.arm import arm_traits
from umi_daemon.export.plan.cameras import video_specs
from umi_daemon.export.plan.findings import Finding
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import Layout, Picture, RowChoices
from umi_daemon.export.plan.traits import (
    ACTIONS,
    CAMERAS,
    COLUMNS,
    JOINTS,
    MOUNT,
    ROBOT,
    VALUE_NAMES,
    WRIST_MODE,
    as_exported,
    first_difference,
    picture_trait,
)
from umi_daemon.export.planning.suitability import unmet_cameras
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.arm import Placement
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import FULL_HD, WRIST_SLOTS
from umi_daemon.model.text import Text


def first_layout(
    sources: Iterable[EpisodeFile], options: ExportOptions, placement: Placement | None = None
) -> Layout | None:
    if options.robot and not placement:
        return None
    for source in sources:
        with suppress(InvalidInputError):  # it lacks a recipe or a lens
            return _layout(source.header, options, placement)
    return None


def _layout(header: EpisodeHeader, options: ExportOptions, placement: Placement | None) -> Layout:
    settings, robot = header.settings, header.settings.robot
    rows = RowChoices.of(options, settings, placement)
    return Layout(
        format=options.dataset_format,
        codec=options.video_codec,
        join_videos=options.join_videos,
        robot_type=robot.robot_type if robot else _handheld_type(rows),
        fps=settings.fps,
        rows=rows,
        actions=robot.actions_from(options.action_source) if robot else None,
        cameras={
            slot: Picture(size=spec.size, rectification=spec.rectification)
            for slot, spec in video_specs(header, options).items()
        },
        traits=_traits(header, options, placement),
    )


def with_head(layout: Layout) -> Layout:
    rows = layout.rows.model_copy(update={"head": True})
    return layout.model_copy(update={"rows": rows, "robot_type": _handheld_type(rows)})


def _handheld_type(rows: RowChoices) -> str:
    """The vendor's names, each of which its tools take to mean so many values."""
    if rows.robot:
        return rows.robot.name
    if rows.trainer or len(rows.hands) == 1:
        return "handheld_gripper"
    return "xtac_umi_g1" if rows.head else "bi_taccap_gripper"


def mismatches(sources: Sequence[EpisodeFile], options: ExportOptions) -> Iterator[Finding]:
    """What keeps sound takes from making one dataset."""
    if not sources:
        return
    first = sources[0]
    yield from unmet_cameras([source.header.settings for source in sources], options)
    expected = _traits(first.header, options)
    for before, source in pairwise(sources):
        if _recorded_with(before) == _recorded_with(source):
            continue
        if found := first_difference(expected, _traits(source.header, options)):
            message = Text(
                "{trait} is {wanted} in {one}, but {value} in {other}; {advice}",
                trait=found.trait,
                wanted=found.one,
                one=first.path,
                value=found.other,
                other=source.path,
                advice=Text("they combine with {option}", option=found.way_out)
                if found.way_out
                else Text("export them apart"),
            )
            yield Finding(code=found.code, message=message)
            return


def _recorded_with(source: EpisodeFile) -> tuple[object, ...]:
    """All that its traits depend on. A correction may be for one backpack only."""
    return source.header.settings, source.header.rig, source.header.device_id


def _traits(
    header: EpisodeHeader, options: ExportOptions, placement: Placement | None = None
) -> dict[str, str]:
    settings = header.settings
    found: dict[str, str] = {MOUNT: str(settings.mount)}
    if robot := settings.robot:
        found |= {
            ROBOT: f"{robot.robot_type} at {robot.fps} fps",
            JOINTS: json.dumps(robot.arms),
            COLUMNS: json.dumps(robot.streams),
            CAMERAS: ", ".join(sorted(options.cameras_of(settings))),
            ACTIONS: robot.actions_from(options.action_source),
        }
        if names := {s: robot.names[s] for s in robot.streams if s in robot.names}:
            found[VALUE_NAMES] = json.dumps(names)
    if placement and (target := options.target):
        found |= arm_traits(target, options.hands.sides, placement)
    for slot, spec in video_specs(header, options).items():
        found[slot] = picture_trait(slot, spec, settings)
        if slot in WRIST_SLOTS.values() and settings.wrist_size == FULL_HD:
            found[WRIST_MODE] = settings.wrist_resolution
    return as_exported(options.traits() | found)
