"""What the card and the report say of a dataset. None of it grows with the number of episodes."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from umi_daemon.export.align.table import SYNC_ERROR, column
from umi_daemon.export.dataset.contents import Contents, DatasetEpisode
from umi_daemon.export.dataset.manifest import Camera
from umi_daemon.export.dataset.plots import Histogram, histogram, workspace
from umi_daemon.export.dataset.split import task_splits
from umi_daemon.export.dataset.statistics import merged_spread, points_of, spread_of, stats_of
from umi_daemon.export.dataset.training import training_for
from umi_daemon.export.plan.cameras import LensSource
from umi_daemon.export.plan.findings import Finding
from umi_daemon.model.latency import LatencySource
from umi_daemon.model.names import stream_words
from umi_daemon.model.text import Text

MAX_LISTED = 20  # instructions, tasks, tags, takes that lost a part, and episodes to look at


@dataclass(frozen=True)
class Instruction:
    text: str
    episodes: int
    seconds: float


@dataclass(frozen=True)
class Calibration:
    """Of one camera slot, in the episodes for which it has the same sources."""

    slot: str
    latency: LatencySource
    latencies_ms: tuple[float, float] | None  # the least and the most, unless unknown
    lens: LensSource | None
    episodes: int


class Figures:
    def __init__(self, contents: Contents) -> None:
        episodes, takes, fps = contents.episodes, contents.takes, contents.layout.fps
        facts = [episode.entry.facts for episode in episodes]
        projects = list(dict.fromkeys(each.project for each in facts))
        self.title = " + ".join(projects) if len(projects) <= 3 else f"{len(projects)} projects"
        self.seconds = contents.frames / fps
        self.segments = sum(each.segment is not None for each in facts)
        self.instructions = list(_instructions(contents))
        self.calibrations = list(_calibrations(contents))
        self.open_widths_mm = sorted(set(chain(*_open_widths_mm(contents).values())))

        self.task_splits = (by_task := task_splits(contents))[:MAX_LISTED]
        self.split_tasks = len(by_task)
        self.held_out_takes = sum(each.held_out for each in by_task)
        tags = (tag for take in takes for tag in episodes[take.indices[0]].entry.facts.tags)
        self.tags = Counter(tags).most_common(MAX_LISTED)

        self.used_s = sum(take.usage.used_s for take in takes)
        self.recorded_s = sum(take.usage.duration_s for take in takes)
        partial = [take for take in takes if not take.use.whole]
        self.partial = heapq.nsmallest(MAX_LISTED, partial, key=lambda take: take.use.share)
        self.partial_count = len(partial)

        self.invalid_frames = sum(episode.invalid_frames for episode in episodes)
        self.flagged = sum(bool(each.flags) for each in facts)
        codes = (sorted({str(flag.code) for flag in each.flags}) for each in facts)
        self.flags = Counter(code for each in codes for code in each).most_common()
        doubtful = [(index, each) for index, each in enumerate(episodes) if any(_doubt(each))]
        self.doubtful = heapq.nlargest(MAX_LISTED, doubtful, key=lambda pair: _doubt(pair[1]))
        self.doubtful_count = len(doubtful)

        self.lengths = histogram(np.array([episode.length / fps for episode in episodes]))
        self.sync_errors = _sync_errors(contents)
        self.views = workspace(contents)


def training_notices(contents: Contents) -> Iterator[Finding]:
    """What whoever trains on it must hear, and not only find in the card."""
    calibrations = list(_calibrations(contents))
    if slots := dict.fromkeys(c.slot for c in calibrations if c.lens is LensSource.REFERENCE):
        message = Text("undistorted with the maker's typical lens, not their own: {slots}")
        yield Finding(
            code="reference_lens", message=message.format(slots=stream_words(",".join(slots)))
        )
    grippers = _open_widths_mm(contents) if contents.layout.rows.trainer else {}
    if serials := [serial for serial, widths_mm in grippers.items() if len(widths_mm) > 1]:
        message = Text(
            "takes differ in the open width of {serials}. Unless its fingers were changed, export "
            "all takes again together, or give the right width with --open-width-mm",
            serials=", ".join(serials),
        )
        yield Finding(code="mixed_open_widths", message=message)
    training = training_for(contents)
    floored = training and training.reads_stats
    if not floored and (names := ", ".join(contents.constant_dimensions)):
        message = Text(
            "constant over the dataset, or nearly, so a policy cannot normalise them: {names}"
        )
        yield Finding(code="constant_dimensions", message=message.format(names=names))


def _sync_errors(contents: Contents) -> Histogram:
    spread = contents.spreads[SYNC_ERROR]
    if held_out := contents.episodes[contents.trained :] if contents.trained else []:
        errors = np.concatenate([column(episode.features, SYNC_ERROR) for episode in held_out])
        spread = merged_spread([spread, spread_of(errors)])
    median, q99, most = (float(stats_of(spread)[name][0]) for name in ("q50", "q99", "max"))
    return replace(histogram(points_of(spread)), median=median, q99=q99, most=most)


def _open_widths_mm(contents: Contents) -> dict[str, list[float]]:
    """By each gripper's serial."""
    widths_mm: dict[str, set[float]] = {}
    for episode in contents.episodes:
        for side, gripper in episode.setup.grippers.items():
            width_mm = round(1000 * gripper.open_width_m, 1)
            widths_mm.setdefault(gripper.serial or side, set()).add(width_mm)
    return {serial: sorted(each) for serial, each in widths_mm.items()}


def _calibrations(contents: Contents) -> Iterator[Calibration]:
    for slot in contents.layout.cameras:
        alike: dict[tuple[LatencySource, LensSource | None], list[Camera]] = {}
        # The first release noted no calibration.
        for camera in filter(None, (each.setup.cameras.get(slot) for each in contents.episodes)):
            lens = camera.lens.source if camera.lens else None
            alike.setdefault((camera.latency.source, lens), []).append(camera)
        for (latency, lens), cameras in alike.items():
            known_ms = [each.latency.ms for each in cameras if each.latency.ms is not None]
            bounds_ms = (min(known_ms), max(known_ms)) if known_ms else None
            yield Calibration(slot, latency, bounds_ms, lens, len(cameras))


def _doubt(episode: DatasetEpisode) -> tuple[float, int]:
    return episode.invalid_frames / episode.length, len(episode.entry.facts.flags)


def _instructions(contents: Contents) -> Iterator[Instruction]:
    counts, frames = Counter[str](), Counter[str]()
    for episode in contents.episodes:
        counts[episode.entry.instruction] += 1
        frames[episode.entry.instruction] += episode.length
    for text, count in counts.most_common(MAX_LISTED):
        yield Instruction(text, count, frames[text] / contents.layout.fps)
