"""What the takes of one dataset must have in common."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from umi_daemon.export.plan.cameras import video_specs
from umi_daemon.export.plan.findings import Finding
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import Layout, Picture, RowChoices
from umi_daemon.export.planning.suitability import unmet_cameras
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.settings import TactileOrientation
from umi_daemon.model.text import Text


def first_layout(sources: Iterable[EpisodeFile], options: ExportOptions) -> Layout | None:
    for source in sources:
        with suppress(InvalidInputError):  # it lacks a recipe or a lens
            return _layout(source.header, options)
    return None


def _layout(header: EpisodeHeader, options: ExportOptions) -> Layout:
    settings, robot = header.settings, header.settings.robot
    rows = RowChoices.of(options, settings)
    return Layout(
        format=options.dataset_format,
        codec=options.video_codec,
        join_videos=options.join_videos,
        robot_type=robot.robot_type if robot else _handheld_type(rows),
        capture_mode=settings.capture_mode,
        fps=settings.fps,
        mount=settings.mount,
        rows=rows,
        actions=robot.actions_from(options.action_source) if robot else None,
        cameras={
            slot: Picture(size=spec.size, rectification=spec.rectification)
            for slot, spec in video_specs(header, options).items()
        },
        traits=options.traits()
        | {trait: value for (_, trait), value in _traits(header, options).items()},
    )


def with_head(layout: Layout) -> Layout:
    rows = layout.rows.model_copy(update={"head": True})
    return layout.model_copy(update={"rows": rows, "robot_type": _handheld_type(rows)})


def _handheld_type(rows: RowChoices) -> str:
    """The vendor's names, each of which its tools take to mean so many values."""
    if rows.trainer or len(rows.hands) == 1:
        return "handheld_gripper"
    return "xtac_umi_g1" if rows.head else "bi_taccap_gripper"


def mismatches(sources: Sequence[EpisodeFile], options: ExportOptions) -> Iterator[Finding]:
    """What keeps sound takes from making one dataset."""
    if not sources:
        return
    first = sources[0]
    yield from unmet_cameras(first.header.settings, options)
    expected = _traits(first.header, options)
    for source in sources[1:]:
        for (code, trait), value in _traits(source.header, options).items():
            if value != (wanted := expected.get((code, trait))):
                message = Text(
                    "{trait} is {wanted} in {one}, but {value} in {other}; export them apart",
                    trait=trait,
                    wanted=wanted,
                    one=first.path,
                    value=value,
                    other=source.path,
                )
                yield Finding(code=code, message=message)
                return


def _traits(header: EpisodeHeader, options: ExportOptions) -> dict[tuple[str, str], str]:
    """By the code and the name of a difference."""
    settings = header.settings
    found: dict[tuple[str, str], str] = {
        ("mixed_modes", Text("the capture mode")): str(settings.capture_mode),
        ("mixed_mounts", Text("the headset mount")): str(settings.mount),
    }
    if robot := settings.robot:
        found |= {
            ("mixed_robots", Text("the robot")): f"{robot.robot_type} at {robot.fps} fps",
            ("mixed_robots", Text("the list of joints")): json.dumps(robot.arms),
            ("mixed_robots", Text("the list of columns")): json.dumps(robot.streams),
            ("mixed_robots", Text("the list of cameras")): ", ".join(
                sorted(options.cameras_of(settings))
            ),
            ("mixed_robots", "action_source"): robot.actions_from(options.action_source),
        }
    for slot, spec in video_specs(header, options).items():
        eye = slot in settings.capture_mode.eye_slots
        look = settings.headset_image if eye else "rectified" if spec.rectification else "raw"
        turned = " portrait" if spec.orientation is TactileOrientation.PORTRAIT else ""
        resized = " at {}x{}".format(*spec.resized) if spec.resized else ""
        width, height = spec.whole_size
        found["mixed_pictures", slot] = f"{width}x{height} {look}{turned}{resized}"
    return found
