"""A take as playback counts it, for whoever edits it without playback."""

from pathlib import Path

from umi_daemon.export.align.edits import shown_marks
from umi_daemon.export.align.streams import read_streams
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.planning.take import plan_take
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.edits import SubtaskMark
from umi_daemon.model.settings import ActionSource


def marks_and_length(file: Path, latencies: LatencyFinder) -> tuple[list[SubtaskMark], float]:
    """The marks in force, with their present names, and the whole take's seconds."""
    (source,) = latencies.timed([EpisodeFile.read(file)])
    settings = source.header.settings
    # No camera is needed to place the rows, and no command.
    options = ExportOptions(
        without_cameras=list(settings.cameras), action_source=ActionSource.NEXT_STATE
    )
    alignment = plan_take(source, read_streams(file, source.latencies), options)[1]
    shown = shown_marks(alignment.streams.marks, alignment.whole, settings.fps)
    names = source.labels.subtask_names
    marks = [m.model_copy(update={"name": names.get(i, m.name)}) for i, m in enumerate(shown)]
    commanded = settings.robot and settings.robot.action_source is ActionSource.COMMAND
    return marks, (len(alignment.whole.times_ns) + bool(commanded)) / settings.fps
