"""How time and memory grow when a job is ten times as large: a longer take, or more takes."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from unittest.mock import patch

from benchmarks.report import Figure, Setup, main
from benchmarks.scale_task import Backpack, Cost, watched
from tests.support import process_rig
from tests.support.episodes import make_header, make_samples, numbered_jpeg, write_samples
from umi_daemon.model.episode import episode_name

TIMES = 10
LIMIT = 12  # times, which leaves room for noise
PRECHECK_PATIENCE_S = 600
SECONDS, EPISODES = 60, 1000

Costs = Iterator[tuple[str, Cost]]


def save(pack: Backpack, number: int, header_of: dict[str, object], seconds: int) -> Cost:
    """Through the recorder's writer and checks. Only a robot's pictures and one wrist's decode."""

    def picture(frame: int, size: tuple[int, int], slot: int) -> bytes:
        is_real = not slot or header.settings.robot
        return numbered_jpeg(frame % 30, size, slot) if is_real else b"\xff\xd8%d\xff\xd9" % frame

    header = make_header(id=f"e{number}", number=number, task_id=pack.task_id, **header_of)
    samples = make_samples(header, seconds, picture=picture)
    began_s = time.perf_counter()
    write_samples(pack.takes / episode_name(number), header, samples, seconds)
    return Cost(time.perf_counter() - began_s)


def fetched(pack: Backpack, path: str) -> Cost:
    """By a daemon that has just started, since its children would keep their memory."""
    pack.stop_daemon()
    pack.start()
    with watched() as costs:
        pack.get(path)
    return costs[0]


def long_take(pack: Backpack, times: int) -> Costs:
    """The take that is played and uploaded is a robot's, whose two cameras are small."""
    seconds = times * SECONDS // TIMES
    yield "Writing and saving", save(pack, 0, {}, seconds)
    handheld = pack.takes / episode_name(0)
    yield (
        "Export",
        pack.umi("export", handheld, "--out", pack.folder / "out", "--cameras", "left_wrist"),
    )
    yield "An arm's verdict", pack.umi("fit", handheld, "--robot", "ur5e", may_fail=True)
    handheld.unlink()
    save(pack, 1, {"mode": "robot"}, seconds)
    pack.start()
    pack.use(pack.site)
    yield "Playback", fetched(pack, "/episodes/e1/timeline")
    pack.stop_daemon()
    pack.start()
    yield "Upload", pack.run("uploads", destination="store", raw=True)[0]


def many_takes(pack: Backpack, times: int) -> Costs:
    pack.add_takes(times * EPISODES // TIMES, "lerobot-v3")
    pack.start()  # which finds them
    pack.stop_daemon()
    with watched() as costs:
        pack.start()
    yield "The daemon's start", costs[0]
    with watched() as costs, patch.object(process_rig, "PATIENCE_S", PRECHECK_PATIENCE_S):
        pack.post("/exports/precheck", {"tasks": [pack.task_id]})
    yield "The pre-check", costs[0]
    pack.stop_daemon()
    yield "Rebuilding the catalog", pack.umi("rebuild", "--config", pack.config_file)
    for memo in pack.cache.folder.glob("memo-*"):
        shutil.rmtree(memo)
    yield "A whole export", pack.export(pack.takes, "out", "lerobot-v3")
    shutil.rmtree(pack.folder / "out")
    pack.start()
    pack.use(pack.site)
    yield "A first upload", pack.run("uploads", destination="store")[0]


def growth(
    setup: Setup, jobs: Callable[[Backpack, int], Costs], unit: str, usual: int
) -> Iterator[Figure]:
    sizes, costs = (1, TIMES) if setup.quick else (TIMES, TIMES * TIMES), []
    for size in sizes:
        with closing(Backpack(setup.scratch / f"{unit}-{size}")) as pack:
            costs.append(dict(jobs(pack, size)))
        shutil.rmtree(pack.folder)
    for name in costs[0]:
        for field, title, form in (
            ("seconds", "time", "{:.1f} s"),
            ("peak_mb", "memory", "{:,.0f} MB"),
        ):
            values = [getattr(each[name], field) for each in costs]
            if all(values):
                for size, value in zip(sizes, values, strict=True):
                    yield Figure(f"{name}, {size * usual // TIMES:,} {unit}: {title}", value, form)
                grown = values[1] / values[0]
                yield Figure(f"{name}: growth of {title}", grown, "{:.1f} times", at_most=LIMIT)


def measure_long(setup: Setup) -> Iterator[Figure]:
    return growth(setup, long_take, "s", SECONDS)


def measure_many(setup: Setup) -> Iterator[Figure]:
    return growth(setup, many_takes, "episodes", EPISODES)


def measure(setup: Setup) -> Iterator[Figure]:
    yield from measure_long(setup)
    yield from measure_many(setup)


if __name__ == "__main__":
    main(measure, runs=1)
