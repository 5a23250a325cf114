"""A backpack with thousands of tiny takes, all prepared, and the commands that are timed on it."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import tomli_w

from tests.support.data_folder import DataFolder
from tests.support.destinations import folder_site
from tests.support.episodes import make_header, tiny_jpeg, write_episode
from tests.support.process_rig import ProcessRig
from tests.support.rig_operator import NO_DEVICES, Operator
from umi_daemon.export.cache import Cache
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.planning.planner import plan_export
from umi_daemon.export.prepare.prepared import PreparedTake, PreparedVideo
from umi_daemon.export.prepare.preparer import Preparer
from umi_daemon.export.video.camera_job import CameraJob, Transcoded
from umi_daemon.model.episode import EpisodeHeader, episode_name
from umi_daemon.recording.container import serialised
from umi_daemon.recording.metadata import header_record
from umi_daemon.sim.process import reserved_port

SECONDS = 1.1
POLL_S = 0.02
FORMATS = {
    "lerobot-v3": {"format": "lerobot-v3"},
    "lerobot-v2.1": {"format": "lerobot-v2.1"},
    "mcap": {"format": "mcap"},
    "groot": {"trainer": "groot"},
    "umi": {"trainer": "umi"},
}


class Cost(NamedTuple):
    seconds: float = 0
    peak_mb: float = 0  # of the largest process


@contextmanager
def watched() -> Iterator[list[Cost]]:
    """Afterwards the list holds what the block cost in the processes that this one started."""
    costs, peaks, done = [], [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(5 * POLL_S):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    peaks.append(process.memory_info().rss / 1e6)

    watcher = threading.Thread(target=watch)
    began_s = time.perf_counter()
    watcher.start()
    try:
        yield costs
        costs.append(Cost(time.perf_counter() - began_s, max(peaks)))
    finally:
        done.set()
        watcher.join()


class _Borrowing(Preparer):
    """Gives a take whose pictures are a few bytes the videos of one with real pictures."""

    def __init__(self, cache: Cache, videos: dict[str, PreparedVideo]) -> None:
        super().__init__(cache, ThreadPoolExecutor(1))
        self._videos = videos

    def submit(self, job: CameraJob, recording: Path, video: Path) -> Future[Transcoded]:
        lent = self._videos[job.slot]
        for suffix in (".mp4", ".json"):
            shutil.copyfile(lent.path.with_suffix(suffix), video.with_suffix(suffix))
        done: Future[Transcoded] = Future()
        done.set_result(lent.made)
        return done


class Backpack(ProcessRig):
    """A daemon with no rig. Its takes have six cameras, whose latencies nobody has measured."""

    def __init__(self, folder: Path) -> None:
        Operator.__init__(self, folder)
        self.log_file, self.daemon = folder / "daemon.log", None
        self.cache = Cache(self.data_dir / "prepared")
        self.site = folder_site(folder / "site/home/umi")
        if not self.data_dir.exists():
            DataFolder(self.data_dir).catalog.close()
            (folder / "cache/umi-daemon").mkdir(parents=True)
            self.cache.folder.mkdir(exist_ok=True)
            (folder / "cache/umi-daemon/prepared").symlink_to("../../data/prepared")
        (self.takes,) = self.data_dir.glob("projects/*/*/")
        self.task_id = self.takes.name
        self._videos = cache(self._real_videos)
        self._prepared: dict[tuple[str, int], list[Path]] = {}

    def close(self) -> None:
        self.stop_daemon()

    def start(self) -> None:
        with reserved_port() as port:
            self.url = f"http://127.0.0.1:{port}"
            settings = NO_DEVICES | {"device_id": "pack", "http": {"port": port}}
            self.config_file.write_text(tomli_w.dumps(settings))
            self.start_daemon()

    def add_takes(self, count: int, *formats: str) -> list[Path]:
        """They are prepared for these formats, as they would be between takes."""
        first, header, files = len([*self.takes.glob("*.mcap")]), make_header(), []
        for number in range(first, first + count):
            own = {"id": f"{number:08x}{header.id[8:]}", "number": number, "task_id": self.task_id}
            file = self.takes / episode_name(number)
            header = header.model_copy(update=own)
            write_episode(file, seconds=SECONDS, header=header, picture=tiny_jpeg)
            for name in formats:
                self._prepare(file, header, name)
            files.append(file)
        return files

    def export(self, source: Path, out: str, format: str) -> Cost:
        options = [f"--{key}={value}" for key, value in FORMATS[format].items()]
        return self.umi("export", source, "--out", self.folder / out, *options)

    def umi(self, *words: object, may_fail: bool = False) -> Cost:
        command = [sys.executable, "-m", "umi_daemon", *map(str, words)]
        env = os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache")}
        with watched() as costs:
            ended = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert not ended.returncode or (may_fail and ended.stdout), ended.stderr[-2000:]
        return costs[0]

    def use(self, site: Any) -> None:
        self.call("PUT", "/destinations/store", site.settings)

    def run(self, kind: str, **request: object) -> tuple[Cost, Any]:
        """A job of the task's."""
        with watched() as costs:
            job = self.post(f"/tasks/{self.task_id}/{kind}", request)
            while job["state"] in ("queued", "running"):
                time.sleep(POLL_S)
                job = self.get(f"/jobs/{job['id']}")
        assert job["state"] == "done", job
        return costs[0], job

    def _prepare(self, file: Path, header: EpisodeHeader, format: str) -> None:
        """Headers of one length leave the pictures in the same places, and so the cache keys."""
        folder = self.cache.episode_folder(header.id)
        if alike := self._prepared.get(key := (format, len(serialised(header_record(header))))):
            for each in alike:
                with suppress(FileExistsError):
                    os.link(each, folder / each.name)
            return
        videos = _videos_of(file, format, _Borrowing(self.cache, self._videos(format))).values()
        paths = [video.path for video in videos]
        self._prepared[key] = [*paths, *(path.with_suffix(".json") for path in paths)]

    def _real_videos(self, format: str) -> dict[str, PreparedVideo]:
        if not (file := self.folder / "real.mcap").exists():
            write_episode(file, seconds=SECONDS, id="real")
        with ThreadPoolExecutor(1) as workers:
            return _videos_of(file, format, Preparer(Cache(self.folder / "real"), workers))


def _videos_of(file: Path, format: str, preparer: Preparer) -> dict[str, PreparedVideo]:
    plan = plan_export([file], ExportOptions.model_validate(FORMATS[format]))
    (take,) = preparer.prepare(plan.takes)
    assert isinstance(take, PreparedTake), take
    return take.episodes[0].videos
