"""Choices that a take cannot meet, in words that say what to do."""

from collections.abc import Iterator, Sequence

from umi_daemon.export.plan.findings import Finding
from umi_daemon.export.plan.formats import ExportFormat
from umi_daemon.export.plan.options import ExportOptions, Hands, slots_named
from umi_daemon.export.plan.plan import TakePlan
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import CAMERA_GROUPS, CaptureMode
from umi_daemon.model.text import Text

FULLEST_MODE = CaptureMode.DUAL_GRIPPER_STEREO
LONGEST_V21_S = 1024  # beyond it, the steps of a float32 timestamp exceed lerobot's tolerance


def require_hands(settings: CaptureSettings) -> None:
    if settings.robot:
        message = Text(
            "it is a robot's, and is in that robot's joints already; a target arm is only for "
            "hand-held grippers, so leave it out"
        )
        raise InvalidInputError("needs_grippers", message)


def require_grippers_where_needed(settings: CaptureSettings, options: ExportOptions) -> None:
    if not settings.robot:
        return
    if options.robot:
        require_hands(settings)
    if not options.choices.takes_robots:
        message = Text(
            "it is a robot's, and a dataset for {trainer} is made from hand-held grippers; export "
            "it for lerobot, or in full",
            trainer=options.choices.title,
        )
        raise InvalidInputError("needs_grippers", message)
    if options.hands is not Hands.BOTH or options.smooth_ms or options.open_width_mm:
        message = Text(
            "it is a robot's, and only hand-held grippers have a choice of hands, smoothing or an "
            "open width; leave those out"
        )
        raise InvalidInputError("needs_grippers", message)
    if options.rectify_tactile or options.undistort_wrist or options.tactile_orientation:
        message = Text(
            "it is a robot's, and only the cameras of hand-held grippers can be rectified or "
            "undistorted; leave that out"
        )
        raise InvalidInputError("needs_grippers", message)


def require_loadable(take: TakePlan, fps: int, options: ExportOptions) -> None:
    """GR00T has a loader of its own, which counts frames."""
    seconds = max((len(episode.rows) for episode in take.spans.episodes), default=0) / fps
    by_lerobot_v21 = options.dataset_format is ExportFormat.LEROBOT_V21 and not options.trainer
    if by_lerobot_v21 and seconds > LONGEST_V21_S:
        message = Text(
            "it lasts {seconds:.0f} s, and LeRobot v2.1 loads none over {most} s; use {other}",
            seconds=seconds,
            most=LONGEST_V21_S,
            other=ExportFormat.LEROBOT_V3,
        )
        raise InvalidInputError("episode_too_long", message)


def unmet_cameras(takes: Sequence[CaptureSettings], options: ExportOptions) -> Iterator[Finding]:
    """The first take stands for all, since they must agree in the cameras that are kept."""
    settings = takes[0]
    # Leaving the head out is what makes the modes combine, so it suits a take that has none.
    known = [*takes, *[CaptureSettings(capture_mode=FULLEST_MODE)] * (not settings.robot)]
    groups = [name for name in CAMERA_GROUPS if not settings.robot and slots_named(name, settings)]
    slots, kept = ", ".join([*groups, *settings.cameras]), options.cameras_of(settings)
    for name in options.without_cameras:
        if not any(slots_named(name, each) for each in known):
            message = Text("there is no camera {slot} to leave out; there are {slots}")
            yield Finding(code="unknown_camera", message=message.format(slot=name, slots=slots))
    for name in options.cameras:
        if not (named := slots_named(name, settings)):
            message = Text("no camera {slot} was recorded; choose among {slots}")
            yield Finding(code="unknown_camera", message=message.format(slot=name, slots=slots))
        elif set(named).isdisjoint(kept):
            message = Text("{slot} is chosen, but it or its hand is also left out; choose either")
            yield Finding(code="camera_left_out", message=message.format(slot=name))
    if options.trainer and not kept and not options.cameras:
        message = Text("every camera is left out, and a policy needs one; keep one of {slots}")
        yield Finding(code="no_cameras", message=message.format(slots=slots))
