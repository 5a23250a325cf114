"""An export is never what shuts the recording gate."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.shelf import Shelf
from tests.support.waiting import until
from umi_daemon.jobs.cache import Cache
from umi_daemon.jobs.exports import Exports
from umi_daemon.jobs.helper import Step
from umi_daemon.jobs.records import CombinedExport
from umi_daemon.jobs.runner import Runner

GB = 10**9


@pytest.mark.parametrize(
    ("used_gb", "error", "reached_gb"),
    [
        ([50, 60, 70], None, 70),
        ([79, 79.1, 79.2], None, 79.2),  # the cache has taken all that it may
        ([78, 79.6, 85], "no_room", 79.6),
        ([78, 79, 79.6], "no_room", 79.6),
        ([81, 82, 83], None, 83),  # recordings have shut it, and must be got off the disk
    ],
)
async def test_an_export_stops_short_of_the_gate(tmp_path, monkeypatch, used_gb, error, reached_gb):
    disk = SimpleNamespace()

    def fill(gb):
        disk.used, disk.free = gb * GB, (100 - gb) * GB

    async def call(work, listen):
        for done, gb in enumerate(used_gb[1:]):
            await listen(Step("transcoding", done, 2))
            fill(gb)
        return SimpleNamespace(notices=[], episode_ids=[])

    shelf, runner = Shelf(tmp_path), Runner(tmp_path / "jobs", lambda: None)
    cache = Cache(tmp_path / "prepared", GB, gate_percent=80, workers=1, encoder="auto")
    with closing(shelf.catalog):
        shelf.save()
        fill(used_gb[0])
        monkeypatch.setattr("psutil.disk_usage", lambda path: disk)
        exports = Exports(shelf.catalog, cache, SimpleNamespace(call=call), runner)
        job_id = (await exports.start(CombinedExport(tasks=[shelf.task.id]))).id
        await until(lambda: runner.get(job_id).state.ended)
    job = runner.get(job_id)
    assert (job.error and job.error.code, disk.used) == (error, reached_gb * GB)
    assert bool(job.download) == (error is None)
