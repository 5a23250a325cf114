"""Whether a dataset at a destination has to be rebuilt, and whether it can be.

One that the present exporter would write differently is never added to. It is rebuilt only if every
recording can be had, since it may be the only copy of the others.
"""

from collections.abc import Callable, Iterator, Sequence

from umi_daemon.export.dataset.manifest import (
    read_manifest,
)
from umi_daemon.export.dataset.outdated import why_outdated
from umi_daemon.export.plan.findings import Finding, first_few
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.text import Text
from umi_daemon.upload.batch_planner import BatchPlanner
from umi_daemon.upload.order import Order, Take, name_episodes
from umi_daemon.upload.remote_dataset import RemoteDataset


class Rebuilding:
    def __init__(
        self,
        order: Order,
        remote: RemoteDataset,
        planner: BatchPlanner,
        notify: Callable[[Finding], None],
    ) -> None:
        self._order = order
        self._remote, self._mirror = remote, remote.mirror
        self._planner = planner
        self._notify = notify

    def why_needed(self) -> str | None:
        files = {take.file for take in self._order.task.takes if not take.archived}
        here = [source for source in self._planner.sources if source.path in files]
        return why_outdated(self._mirror, here, self._order.options, self._planner.latencies())

    def is_possible(self, why: str, missing: Sequence[Take]) -> bool:
        """If it is not, an upload is refused if the `missing` takes have something to add."""
        if not (problem := first_few(list(self._obstacles()))):
            return True
        refusal, latencies = self.refusal(why, problem), self._planner.latencies()
        for take in missing:
            with self._planner.recordings([take]) as (here, _):
                if self._planner.plan(here, latencies).takes:
                    raise ConflictError(refusal.code, refusal.message)
        self._notify(refusal)
        return False

    def refusal(self, why: str, problem: str) -> Finding:
        message = Text(
            "{place} must be rebuilt, as {why}. But {problem}. To start a new dataset instead, "
            "move this one away at the destination and upload again",
            place=self._remote.place(),
            why=why,
            problem=problem,
        )
        return Finding(code="cannot_rebuild", message=message)

    def _obstacles(self) -> Iterator[str]:
        takes = {take.id: take for take in self._order.task.takes}
        entries = read_manifest(self._mirror).entries
        numbers = {entry.episode_id: entry.facts.number for entry in entries}
        to_be_had = {id for id, t in takes.items() if not t.archived or t.has_raw_copy}
        if gone := [number for id, number in numbers.items() if id not in to_be_had]:
            yield Text("there is no raw file of {episodes}", episodes=name_episodes(gone))
            return
        latencies = self._planner.latencies()
        for take in map(takes.__getitem__, numbers):
            with self._planner.recordings([take]) as (here, problems):
                yield from problems
                checks = self._planner.plan(here, latencies).checks
                blockers = [each for check in checks for each in check.blockers]
                for blocker in blockers[:1]:
                    yield Text("{name}: {why}", name=take.file.name, why=blocker.message)
