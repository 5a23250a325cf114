"""What requests cost with 100,000 episodes in the task being recorded."""

import time
from collections.abc import Callable, Iterator

from benchmarks.report import Figure, Setup, main
from benchmarks.takes import quiet_rig
from tests.support.data_folder import DataFolder
from tests.support.process_rig import ProcessRig
from umi_daemon.catalog.models import EpisodeState

EPISODES = 100_000
LIMIT_MS = 100
PAGE = 10
SUSPECTS = "suspect=true&flag=pose_jump"

Timer = Callable[[ProcessRig], float]


def fill(rig: ProcessRig, count: int) -> None:
    """The files are empty, which goes unnoticed only if the daemon reads none of them."""
    data_folder = DataFolder(rig.data_dir)
    rig.task_id = data_folder.task.id
    folder = data_folder.episodes.next_file(rig.task_id)[1].parent
    for episode in data_folder.pretend(count):
        suffix = "json" if episode.state is EpisodeState.ARCHIVED else "mcap"
        (folder / f"episode_{episode.number:06}.{suffix}").touch()
    data_folder.catalog.close()


def serve(rig: ProcessRig, count: int) -> float:
    """Returns how long the daemon took to answer for the first time."""
    fill(rig, count)
    began_s = time.perf_counter()
    rig.start_daemon()
    start_up_s = time.perf_counter() - began_s
    rig.call("PUT", "/target", {"task_id": rig.task_id})
    assert rig.get(f"/tasks/{rig.task_id}/episodes?limit=1")["total"] == count
    return start_up_s


def request_ms(rig: ProcessRig, method: str, path: str) -> float:
    began_s = time.perf_counter()
    rig.call(method, path)
    return (time.perf_counter() - began_s) * 1000


def start_ms(rig: ProcessRig) -> float:
    rig.wait_until_ready()
    took_ms = request_ms(rig, "POST", "/recording/start")
    rig.post("/recording/cancel")
    return took_ms


def page_ms(rig: ProcessRig, conditions: str = "", last: bool = False) -> float:
    path = f"/tasks/{rig.task_id}/episodes?limit={PAGE}&{conditions}"
    offset = max(rig.get(path)["total"] - PAGE, 0) if last else 0
    return request_ms(rig, "GET", f"{path}&offset={offset}")


TIMERS: dict[str, Timer] = {
    "Status": lambda rig: request_ms(rig, "GET", "/status"),
    "A start": start_ms,
    "The first page of episodes": page_ms,
    "The last page": lambda rig: page_ms(rig, last=True),
    "The last page of a filter": lambda rig: page_ms(rig, SUSPECTS, last=True),
}


def measure(setup: Setup) -> Iterator[Figure]:
    with quiet_rig(setup, "rig", serve=False) as rig:
        yield Figure("Start-up of the daemon", serve(rig, EPISODES), "{:.1f} s")
        for name, timer in TIMERS.items():
            for _ in range(10 if setup.quick else 50):
                yield Figure(name, timer(rig), "{:.1f} ms", at_most=LIMIT_MS)
    size = (rig.data_dir / "catalog.sqlite3").stat().st_size
    yield Figure("Size of the catalog", size / 1e6, "{:.0f} MB")


if __name__ == "__main__":
    main(measure, runs=1)
