"""What an export would take in, leave out or refuse, found without decoding a picture."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from umi_daemon.export.align.alignment import align, take_grid
from umi_daemon.export.align.handheld import hands_outside_start_range
from umi_daemon.export.align.streams import read_streams
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.plan.options import ExportFormat, ExportOptions
from umi_daemon.export.plan.sources import EpisodeFile, Piece, TakePlan
from umi_daemon.export.plan.stretches import plan_take
from umi_daemon.export.plan.summary import EpisodeCheck, Finding, Precheck, about
from umi_daemon.export.video.camera_job import video_specs
from umi_daemon.model.episode import Flag, sidecar_path
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.progress import Progress, unobserved
from umi_daemon.model.settings import TactileOrientation

STAGE = "checking"
LONGEST_V21_S = 1024  # beyond it, the steps of a float32 timestamp exceed lerobot's tolerance
SUSPECT = Finding(code="suspect", message="it has a quality flag")

# The first that applies leaves an episode out: code, whether it applies, and what to say.
EXCLUSIONS: tuple[tuple[str, Callable[[EpisodeFile, ExportOptions], bool], str], ...] = (
    (
        "discarded",
        lambda source, _: source.result.discard is not None and not source.sidecar.rescued,
        "it was discarded, and has not been rescued",
    ),
    (
        "failed",
        lambda source, options: source.failed and not options.include_failed,
        "it failed its review (--include-failed keeps it)",
    ),
    (
        SUSPECT.code,
        lambda source, options: bool(source.flags_for(options)) and options.skip_suspect,
        SUSPECT.message,
    ),
)


def precheck(
    files: Sequence[Path], options: ExportOptions, latencies: LatencyFinder | None = None
) -> Precheck:
    return plan_export(files, options, unobserved, latencies)[0]


def plan_export(
    files: Sequence[Path],
    options: ExportOptions,
    progress: Progress,
    latencies: LatencyFinder | None = None,
) -> tuple[Precheck, list[TakePlan]]:
    """The pre-check, and the takes that pass it, in the dataset's order."""
    sources, checks = _read(files)
    sources = (latencies or LatencyFinder()).timed(sources)
    plans = []
    for done, source in enumerate(_with_same_columns(sources, options)):
        progress(STAGE, done, len(sources))
        check, plan = _check(source, options)
        checks.append(check)
        plans += [plan] if plan and plan.pieces else []
    included = [plan.source for plan in plans]
    blockers = [about(check.file, check.blockers[0]) for check in checks if check.blockers]
    if blockers and included and options.skip_blocked:
        blockers, checks = [], [_skipped(check) for check in checks]
    elif blockers and included:
        blockers[0] = with_way_out(blockers[0])
    elif not blockers and not included:
        reasons = [about(check.file, check.notices[0]) for check in checks]
        blockers = [Finding(code="no_episodes", message="there is no episode to export"), *reasons]
    blockers += _misfits(included, options)
    return Precheck(episodes=checks, blockers=blockers), plans


def finding(error: InvalidInputError) -> Finding:
    return Finding(code=error.code, message=error.message)


def left_out(reason: Finding) -> Finding:
    return Finding(code=reason.code, message=f"{reason.message}; left out")


def with_way_out(blocker: Finding) -> Finding:
    message = f"{blocker.message} (--skip-blocked exports the other episodes)"
    return Finding(code=blocker.code, message=message)


def _read(files: Iterable[Path]) -> tuple[list[EpisodeFile], list[EpisodeCheck]]:
    """Each episode once, task by task and by number; and the files that add none."""
    copies: dict[str, list[EpisodeFile]] = {}
    checks = []
    for file in {file.resolve(): file for file in files}.values():
        try:
            source = EpisodeFile.read(file)
            copies.setdefault(source.header.id, []).append(source)
        except InvalidInputError as error:
            checks.append(EpisodeCheck(file=file, blockers=[finding(error)]))
    tasks: dict[str, list[EpisodeFile]] = {}
    for same in copies.values():
        kept, *others = sorted(same, key=_last_edited_ns, reverse=True)
        tasks.setdefault(kept.header.task_id, []).append(kept)
        notice = left_out(Finding(code="duplicate", message=f"it is a copy of {kept.path}"))
        checks += [EpisodeCheck(file=other.path, notices=[notice]) for other in others]
    ordered = (sorted(task, key=lambda source: source.header.number) for task in tasks.values())
    return [source for task in ordered for source in task], checks


def _last_edited_ns(source: EpisodeFile) -> int:
    """Of several copies, the one with the newest sidecar has the last word."""
    sidecar = sidecar_path(source.path)
    return sidecar.stat().st_mtime_ns if sidecar.exists() else 0


def _exclusion(source: EpisodeFile, options: ExportOptions) -> Finding | None:
    found = (Finding(code=c, message=m) for c, applies, m in EXCLUSIONS if applies(source, options))
    return next(found, None)


def _with_same_columns(sources: list[EpisodeFile], options: ExportOptions) -> list[EpisodeFile]:
    """A robot's stream gets no column only if no take has it. Otherwise a take needs it."""
    absent = [source.unpublished for source in sources if not _exclusion(source, options)]
    from_all = frozenset.intersection(*absent) if absent else frozenset()
    return [replace(source, unpublished=from_all) for source in sources]


def _check(source: EpisodeFile, options: ExportOptions) -> tuple[EpisodeCheck, TakePlan | None]:
    check = EpisodeCheck(
        file=source.path,
        episode_id=source.header.id,
        task_name=source.header.task_name,
        number=source.header.number,
        duration_s=source.result.duration_s,
    )
    if reason := _exclusion(source, options):
        return check.model_copy(update={"notices": [left_out(reason)]}), None
    notices = list(map(_flag_notice, source.flags_for(options)))
    try:
        plan, remarks = _rehearse(source, options)
    except InvalidInputError as error:
        return check.model_copy(update={"notices": notices, "blockers": [finding(error)]}), None
    if plan.flags and options.skip_suspect:
        return check.model_copy(update={"notices": [left_out(SUSPECT)]}), None
    notices = [*plan.notices, *remarks, *notices, *map(_flag_notice, plan.flags)]
    update = {"notices": notices, "included": bool(plan.pieces), "usage": plan.usage}
    return check.model_copy(update=update), plan


def _flag_notice(flag: Flag) -> Finding:
    return Finding(code=flag.code, message=f"{flag.code}: {flag.detail}")


def _rehearse(source: EpisodeFile, options: ExportOptions) -> tuple[TakePlan, list[Finding]]:
    """Does all of a preparation but the transcoding, and so meets the same obstacles."""
    if not source.instruction.strip():
        raise InvalidInputError("empty_instruction", "its instruction is empty")
    untrimmed = options.model_copy(update={"trim_idle": False})
    streams = read_streams(source.path, source.latencies)
    rows = align(Piece(source, source.instruction), streams, untrimmed)
    plan = plan_take(source, streams, options)
    if plan.pieces:  # a take that is left out needs no recipe or lens
        video_specs(source.header, options)
    whole = len(take_grid(source, streams, options).times_ns)
    longest = max((len(piece.rows) if piece.rows else whole for piece in plan.pieces), default=0)
    _require_fit(longest / source.header.settings.fps, options.format)
    remarks = [
        Finding(code="start_pose", message=f"the {side} hand begins outside the start range")
        for side in hands_outside_start_range(rows, source.header)
    ]
    return plan, remarks + [
        Finding(code="unpublished_column", message=f"{stream} has no usable value, so no column")
        for stream in sorted(source.unpublished)
    ]


def _require_fit(seconds: float, dataset_format: ExportFormat) -> None:
    if dataset_format is ExportFormat.LEROBOT_V21 and seconds > LONGEST_V21_S:
        problem = f"it lasts {seconds:.0f} s, and LeRobot v2.1 loads none over {LONGEST_V21_S} s"
        raise InvalidInputError("episode_too_long", f"{problem}; use {ExportFormat.LEROBOT_V3}")


def _skipped(check: EpisodeCheck) -> EpisodeCheck:
    return check.model_copy(update={"notices": [*map(left_out, check.blockers), *check.notices]})


def _misfits(sources: list[EpisodeFile], options: ExportOptions) -> Iterator[Finding]:
    """What keeps sound episodes from making one dataset."""
    if not sources:
        return
    first, slots = sources[0], sources[0].header.settings.cameras
    for slot in options.without_cameras:
        if slot.lower() not in map(str.lower, slots):
            message = f"there is no camera {slot} to leave out; there are {', '.join(slots)}"
            yield Finding(code="unknown_camera", message=message)
    expected = traits(first, options)
    for source in sources[1:]:
        for (code, trait), value in traits(source, options).items():
            if value != (wanted := expected.get((code, trait))):
                message = f"{trait} is {wanted} in {first.path}, but {value} in {source.path}"
                yield Finding(code=code, message=f"{message}; export them apart")
                return


def traits(source: EpisodeFile, options: ExportOptions) -> dict[tuple[str, str], str]:
    """What all episodes of a dataset must share, by the code and the name of a difference."""
    settings = source.header.settings
    found = {
        ("mixed_modes", "the capture mode"): str(settings.capture_mode),
        ("mixed_mounts", "the headset mount"): str(settings.mount),
    }
    if robot := settings.robot:
        found |= {
            ("mixed_robots", "the robot"): f"{robot.robot_type} at {robot.fps} fps",
            ("mixed_robots", "the list of joints"): json.dumps(robot.arms),
            ("mixed_robots", "the list of columns"): json.dumps(robot.streams),
            ("mixed_robots", "the list of cameras"): ", ".join(
                sorted(filter(options.keeps, robot.cameras))
            ),
            ("mixed_robots", "action_source"): robot.actions_from(options.action_source),
        }
    for slot, spec in video_specs(source.header, options).items():
        eye = slot in settings.capture_mode.eye_slots
        look = settings.headset_image if eye else "rectified" if spec.rectification else "raw"
        turned = " portrait" if spec.orientation is TactileOrientation.PORTRAIT else ""
        found["mixed_pictures", slot] = f"{spec.size[0]}x{spec.size[1]} {look}{turned}"
    return found
