"""Plans the batches of an upload, with the widths and the placement of their whole task."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from umi_daemon.export.dataset.manifest import (
    CannotAppendError,
    read_manifest,
    require_traits,
)
from umi_daemon.export.dataset.robot_file import kept_placement, placement_in
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.memo import program_digest
from umi_daemon.export.plan.findings import refusal
from umi_daemon.export.plan.plan import Plan
from umi_daemon.export.planning.calibration import unmatched_corrections
from umi_daemon.export.planning.layout import first_layout
from umi_daemon.export.planning.placing import search_placement
from umi_daemon.export.planning.planner import plan_batch
from umi_daemon.export.planning.widths import measured_widths_m
from umi_daemon.export.sources import EpisodeFile, readable
from umi_daemon.model.arm import Placement
from umi_daemon.model.episode import sidecar_path
from umi_daemon.model.errors import UmiError
from umi_daemon.model.text import Text
from umi_daemon.upload.events import UploadReporter
from umi_daemon.upload.only_copies import OnlyCopies
from umi_daemon.upload.order import Order, Take
from umi_daemon.upload.raw_upload import RawDownload
from umi_daemon.upload.remote_dataset import RemoteDataset

# With no new take, only these options ask for a dataset of their own. The others are for new takes.
OF_EVERY_TAKE = {
    *("trainer", "robot", "raw_wrist", "undistort_wrist"),
    *("raw_tactile", "rectify_tactile", "tactile_orientation"),
}


class BatchPlanner:
    def __init__(
        self,
        order: Order,
        remote: RemoteDataset,
        only_copies: OnlyCopies,
        download: RawDownload,
        reporter: UploadReporter,
    ) -> None:
        self._order = order
        self._remote, self._mirror = remote, remote.mirror
        self._only_copies = only_copies
        self._download = download
        self._reporter = reporter

    @cached_property
    def sources(self) -> list[EpisodeFile]:
        """The task's takes that can be read, as they were when the upload began."""
        files = [take.file for take in self._order.task.takes]
        return [*readable(files, self._order.exporter.cache.folder)]

    def require_matching_corrections(self) -> None:
        """A batch may well lack the device that a correction is for, but not the whole task."""
        if unmatched := [*unmatched_corrections(self.sources, self._order.options.calibration)]:
            raise refusal(unmatched)

    def require_same_options(self) -> None:
        """Or an upload with no new take would pass another dataset off as the one asked for."""
        options, held = self._order.options, set(self._remote.manifest.episodes)
        asks = held and options.model_dump(exclude_defaults=True, include=OF_EVERY_TAKE)
        sources = (source for source in self.sources if source.header.id in held)
        if asks and (layout := first_layout(sources, options, placement_in(self._mirror, options))):
            require_traits(self._mirror, read_manifest(self._mirror), layout.traits)

    @contextmanager
    def recordings(self, takes: Sequence[Take]) -> Iterator[tuple[list[Take], list[str]]]:
        """Those that can be read for now, and why any that is archived could not be fetched."""
        folder, here = self._order.scratch, []
        problems: list[str] = []
        try:
            for take in takes:
                file = folder / take.file.name if take.archived else take.file
                try:
                    if take.archived:
                        self._download.fetch(take, file)
                        shutil.copyfile(sidecar_path(take.file), sidecar_path(file))
                    here.append(replace(take, file=file))
                except UmiError as error:
                    text = Text("episode {number} is archived, and cannot be fetched: {why}")
                    problems.append(text.format(number=take.number, why=error.message))
                except FileNotFoundError:  # deleted meanwhile
                    continue
            yield here, problems
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def latencies(self) -> LatencyFinder:
        return self._order.exporter.latencies(self._mirror)

    def plan(
        self,
        takes: Sequence[Take],
        latencies: LatencyFinder | None = None,
        rebuilt: Collection[str] = (),
    ) -> Plan:
        """A loop passes `latencies`, since finding them reads the whole manifest."""
        options, earlier = self._order.options, {*self._remote.manifest.episodes, *rebuilt}
        if all(take.id in earlier for take in takes):  # a flag keeps out only new ones
            options = options.model_copy(update={"skip_suspect": False})
        latencies = latencies or self.latencies()
        files = [take.file for take in takes]
        placement = self._placement or placement_in(self._mirror, options)
        return plan_batch(files, options, latencies, widths_m=self._widths_m, placement=placement)

    @cached_property
    def basis(self) -> str | None:
        """All beside a take that decides its rows. None if each batch places the arm for itself."""
        options = self._order.options
        given = all(
            side in options.base and side in options.posture for side in options.hands.sides
        )
        if options.robot and not (given or self._placement):
            return None
        chosen = options.model_dump_json()
        return repr((program_digest(), chosen, self._placement, self._widths_m))

    @cached_property
    def _widths_m(self) -> dict[str, float]:
        return measured_widths_m(source.header for source in self.sources)

    @cached_property
    def _placement(self) -> Placement | None:
        """None if no recording is here to search by. The first batch then places the arm."""
        options = self._order.options
        if not options.robot:
            return None
        if kept := placement_in(self._mirror, options) or self._placement_set_aside():
            return kept
        here = {t.id for t in self._order.task.takes if self._order.chooses(t) and not t.archived}
        sources = [source for source in self.sources if source.header.id in here]
        sources = self.latencies().timed(sources)
        return search_placement(sources, options, self._widths_m, self._reporter.progress)

    def _placement_set_aside(self) -> Placement | None:
        """An emptied dataset goes on as it was if it can, or its only copies could not return."""
        for manifest in self._only_copies.manifests():
            with suppress(CannotAppendError):
                return kept_placement(self._mirror, manifest, self._order.options)
        return None
