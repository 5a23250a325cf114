"""A cold export for each trainer, against the full one of the same take."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.export import (
    GRIPPERS,
    QUICK_TAKE_S,
    SECONDS,
    TAKE_S,
    TIMES,
    cold_export,
    floor_s,
    record,
)
from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.model.settings import Trainer

# By kind of take: its mode, and the trainers that are timed. Only the full export has head
# cameras, so a take without them leaves less to save.
TAKES = {"Full rig": (FULL_RIG, [Trainer.LEROBOT]), "No head cameras": (GRIPPERS, list(Trainer))}


def compared(kind: str, take: Path, trainers: list[Trainer], out: Path) -> Iterator[Figure]:
    out.mkdir()
    cold_export(take, out / "first")  # the first after recording is slower, whichever it is
    full = cold_export(take, out / "full")
    yield Figure(f"{kind}: full export", full.seconds, SECONDS)
    for trainer in trainers:
        run, name = cold_export(take, out / trainer, "--trainer", trainer), f"{kind}, `{trainer}`"
        target = 0.5 if trainer is Trainer.LEROBOT else 1
        yield Figure(f"{name}: time", run.seconds / full.seconds, TIMES, at_most=target)
        if trainer is Trainer.LEROBOT:
            codecs_s = floor_s(take, ExportOptions(trainer=trainer))
            yield Figure(f"{name}: its codecs alone", codecs_s / full.seconds, TIMES)
        yield Figure(f"{name}: memory", sum(run.peaks_mb) / sum(full.peaks_mb), TIMES, at_most=1)
        yield Figure(f"{name}: size", run.size_mb / full.size_mb, TIMES)


def measure(setup: Setup) -> Iterator[Figure]:
    for kind, (mode, trainers) in TAKES.items():
        (take,) = record(setup, [QUICK_TAKE_S if setup.quick else TAKE_S], mode)
        yield from compared(kind, take, trainers, setup.scratch / f"{mode}-exports")


if __name__ == "__main__":
    main(measure)
