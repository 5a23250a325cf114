"""Where the user's options, corrections and trim put a take's rows. No picture is looked at."""

from collections.abc import Collection, Mapping

from umi_daemon.export.align.alignment import Alignment
from umi_daemon.export.align.edits import timed_edits
from umi_daemon.export.align.hand_paths import hand_paths
from umi_daemon.export.align.streams import Streams
from umi_daemon.export.plan.corrections import Kind
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import FeaturePlan, RowChoices, RowEdits, TimedEdits
from umi_daemon.export.planning.calibration import corrected_latencies
from umi_daemon.export.planning.suitability import require_grippers_where_needed, require_hands
from umi_daemon.export.planning.widths import open_widths_m
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.model.arm import Placement
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.text import Text


def align_take(
    source: EpisodeFile,
    streams: Streams,
    options: ExportOptions,
    unpublished: Collection[RobotStream] | None = None,
    widths_m: Mapping[str, float] | None = None,
    placement: Placement | None = None,
) -> tuple[Alignment, TimedEdits]:
    header, robot = source.header, source.header.settings.robot
    require_grippers_where_needed(header.settings, options)
    corrections = options.calibration
    features = FeaturePlan(
        cameras=options.cameras_of(header.settings),
        left_out=source.streams_left_out(options),
        rows=RowChoices.of(options, header.settings, placement),
        open_widths_m=open_widths_m(header, options, widths_m or {}),
        tcp_offsets={
            side: offset
            for side, offset in corrections.changes(header, Kind.TCP_OFFSET).items()
            if side in options.hands.sides
        },
        actions=robot.actions_from(options.action_source) if robot else None,
        unpublished=sorted(source.unpublished if unpublished is None else unpublished),
    )
    latencies = corrected_latencies(source, corrections)
    shown = alignment = Alignment.of(streams.retimed(latencies), features)
    if latencies != source.latencies and source.edits != RowEdits():
        shown = Alignment.of(streams, features)
    edits = timed_edits(source.edits, shown.whole, header.settings.fps)
    alignment = alignment.edited(edits)
    if options.trim_idle:
        alignment = alignment.within(alignment.in_motion())
    return alignment, edits


def align_hands(source: EpisodeFile, streams: Streams) -> Alignment:
    """As a default export does, but a camera that gave no frame is no obstacle."""
    require_hands(source.header.settings)
    silent = [slot for slot, frames in streams.cameras.items() if not len(frames)]
    options = ExportOptions().model_copy(update={"without_cameras": silent})
    return align_take(source, streams, options)[0]


def paths_to_judge(alignment: Alignment) -> HandPaths:
    """Raises if none of them is known, since an arm would be said to follow such a take."""
    hands = hand_paths(alignment)
    if not hands.known.any():
        raise InvalidInputError("no_tracker_pose", Text("the hands are never both tracked"))
    return hands
