"""A take's check and plan, made again only when something that they depend on has changed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from pydantic_core import to_json

from umi_daemon.export.memo import Memo, memo_folder, stamp_of
from umi_daemon.export.plan.findings import Finding
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import EpisodeCheck, TakePlan
from umi_daemon.export.planning.take import check_take
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.arm import Placement
from umi_daemon.model.base import Model
from umi_daemon.model.samples import RobotStream

SHARED = ("features", "latencies", "videos", "lenses", "corrected_lenses", "calibration")


class Checked(Model):
    check: EpisodeCheck
    take: TakePlan | None


def checked_takes(
    sources: Sequence[EpisodeFile],
    reasons: Sequence[Finding | None],
    options: ExportOptions,
    unpublished: Collection[RobotStream],
    widths_m: Mapping[str, float],
    placement: Placement | None,
    cache: Path | None,
) -> Iterator[Checked]:
    """`reasons` says of each why it is left out, if it is."""

    def check(source: EpisodeFile, reason: Finding | None) -> Checked:
        check, take, _ = check_take(
            source, reason, options, unpublished, widths_m, placement, cache
        )
        return Checked.model_construct(check=check, take=take)

    folder = memo_folder(cache, len(sources))
    basis = (options, options.target, sorted(unpublished), dict(widths_m), placement)
    subject = f"plans {to_json(basis).decode()}" if folder else ""
    shared = {f"take.{name}": TakePlan.model_fields[name].annotation for name in SHARED}
    # What blocks a take may be a passing fault of its disk.
    with Memo(folder, subject, Checked, shared, lambda made: not made.check.blockers) as memo:
        for source, reason in zip(sources, reasons, strict=True):
            make = partial(check, source, reason)
            yield make() if reason else memo.get(source.path, partial(_key, source), make)


def _key(source: EpisodeFile) -> bytes:
    sidecar = source.sidecar.model_dump_json(exclude={"copies", "history"})
    said = (str(source.path), source.header.id, sidecar, source.latencies)
    return stamp_of(source.path) + to_json(said)
