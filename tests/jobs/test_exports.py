"""An export holds what its pre-check showed, and is never what shuts the recording gate."""

from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.data_folder import DataFolder
from tests.support.episodes import LENS
from tests.support.pools import ThreadPool
from tests.support.target_arm import FLAG, give_verdict
from tests.support.waiting import until
from umi_daemon.catalog.models import EpisodeChange
from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.summary import ExportSummary
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.plan.formats import ExportFormat
from umi_daemon.jobs.exports import KEPT_PLANS, Exports
from umi_daemon.jobs.models import CombinedExport, JobKind
from umi_daemon.jobs.runner import Runner
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError
from umi_daemon.processes.child import Step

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
        if work.func.__name__ == "plan":
            return SimpleNamespace(raise_if_blocked=lambda: None)
        for done, gb in enumerate(used_gb[1:]):
            await listen(Step("transcoding", done, 2))
            fill(gb)
        return ExportSummary(out=Path(), notices=[])

    data_folder, runner = DataFolder(tmp_path), Runner(tmp_path / "jobs", lambda: None, Clock())
    exporter = Exporter(Cache(tmp_path / "prepared", GB, gate_percent=80))
    with closing(data_folder.catalog):
        data_folder.save()
        fill(used_gb[0])
        monkeypatch.setattr("psutil.disk_usage", lambda path: disk)
        exports = Exports(data_folder.catalog, exporter, SimpleNamespace(call=call), runner)
        job_id = (await exports.start(CombinedExport(tasks=[data_folder.task.id]))).id
        await until(lambda: runner.get(job_id).state.ended)
    job = runner.get(job_id)
    assert (job.error and job.error.code, disk.used) == (error, reached_gb * GB)
    assert bool(job.download) == (error is None)


class OpenPrecheck:
    """Two takes and their pre-check. Its child plans, but only notes what it is to write."""

    def __init__(self, data_folder):
        self.data_folder, self.takes = data_folder, [data_folder.save(), data_folder.save()]
        self.runner = Runner(data_folder.root / "jobs", lambda: None, Clock())
        exporter = Exporter(Cache(data_folder.root / "prepared", GB, gate_percent=100))
        self.exports = Exports(data_folder.catalog, exporter, self, self.runner)
        self.plans, self.written, self.while_planning = [], None, lambda: None

    async def call(self, work, listen=None):
        if work.func.__name__ == "write":
            self.written = work.args[0]
            return ExportSummary(out=Path(), notices=[])
        self.while_planning()
        self.plans.append(await ThreadPool().call(work, listen))
        return self.plans[-1]

    async def show(self):
        tasks = [self.data_folder.task.id]
        shown = await self.exports.precheck(CombinedExport(tasks=tasks))
        self.request = CombinedExport(tasks=tasks, precheck_id=shown.id)

    async def export(self, while_queued=lambda: None):
        async with self.runner.turns[JobKind.EXPORT]:
            job = await self.exports.start(self.request)
            while_queued()
        await until(lambda: self.runner.get(job.id).state.ended)
        return self.runner.get(job.id)

    def change(self, how):
        episodes, first = self.data_folder.episodes, self.takes[0].id
        if how == "new take":
            self.data_folder.save()
        elif how == "deleted":
            episodes.delete(first)
        elif how == "archived":
            episodes.archive(first, confirmed=True)
        elif how == "moved":
            episodes.change(first, EpisodeChange(task_id=self.data_folder.add_task("plates").id))
        else:
            episodes.change(first, EpisodeChange(**how))


@pytest.fixture
async def precheck(tmp_path):
    data_folder = DataFolder(tmp_path)
    with closing(data_folder.catalog):
        opened = OpenPrecheck(data_folder)
        await opened.show()
        yield opened


CHANGES = [
    "deleted",
    {"review": {"verdict": "fail"}},
    {"instruction": "Stack the plates"},
    {"trim": {"start_s": 0.05, "end_s": 1.1}},
    {"marks": [{"time_s": 0.5, "name": "reach"}]},
    {"add_tags": ["blue"]},
    "moved",
]


@pytest.mark.parametrize("how", ["new take", *CHANGES])
async def test_a_change_under_an_open_precheck_refuses_the_start(precheck, how):
    precheck.change(how)
    with pytest.raises(ConflictError) as refusal:
        await precheck.export()
    assert refusal.value.code == "precheck_outdated"
    await precheck.show()
    assert (await precheck.export()).state == "done"


@pytest.mark.parametrize("how", [*CHANGES, "archived"])
async def test_a_change_while_the_job_waits_fails_it(precheck, how):
    job = await precheck.export(lambda: precheck.change(how))
    assert (job.error.code, precheck.written) == ("precheck_outdated", None)


async def test_so_does_one_while_a_forgotten_plan_is_made_again(precheck):
    for number in range(KEPT_PLANS):
        other = CombinedExport(tasks=precheck.request.tasks, lenses={str(number): LENS})
        await precheck.exports.precheck(other)
    precheck.while_planning = lambda: precheck.change(CHANGES[1])
    assert (await precheck.export()).error.code == "precheck_outdated"


async def test_the_job_carries_out_the_plan_that_was_shown_while_recording_goes_on(precheck):
    assert (await precheck.export(lambda: precheck.change("new take"))).state == "done"
    (shown,) = precheck.plans
    assert precheck.written is shown and len(shown.takes) == 2


async def test_a_pass_while_the_job_waits_reaches_the_dataset(precheck):
    job = await precheck.export(lambda: precheck.change({"review": {"verdict": "pass"}}))
    assert (job.state, precheck.written.takes[0].labels.review.verdict) == ("done", "pass")


async def test_so_does_the_target_arms_verdict(precheck):
    first = precheck.takes[0]
    job = await precheck.export(lambda: give_verdict(precheck.data_folder, first, follows=False))
    assert (job.state, precheck.written.takes[0].labels.flags[0].code) == ("done", FLAG)


@pytest.mark.parametrize(
    ("asked", "warned"),
    [
        ({"selection": {"without_flag": [FLAG]}}, True),
        ({"selection": {"suspect": False}}, True),
        ({"skip_suspect": True}, True),
        ({}, False),
    ],
)
async def test_leaving_out_the_arms_flag_warns_of_takes_with_no_verdict(precheck, asked, warned):
    give_verdict(precheck.data_folder, precheck.takes[0])
    precheck.request = CombinedExport(tasks=precheck.request.tasks, **asked)
    shown = await precheck.exports.precheck(precheck.request)
    codes = [[notice.code for notice in each.notices] for each in shown.episodes]
    assert ["arm_not_checked" in each for each in codes] == [False, warned]
    notices = (await precheck.export()).notices
    assert [notice.message[-3:] for notice in notices] == [": 1"] * warned


async def test_a_change_during_the_precheck_that_is_undone_does_not_reach_the_dataset(precheck):
    precheck.change({"score": 0.5})
    precheck.while_planning = lambda: precheck.change({"verdict": "fail"})
    await precheck.show()
    precheck.while_planning = lambda: None
    precheck.change({"verdict": None})
    assert ((await precheck.export()).state, len(precheck.written.takes)) == ("done", 2)


async def test_other_options_than_were_shown_get_their_own_plan(precheck):
    precheck.request = precheck.request.model_copy(update={"format": ExportFormat.MCAP})
    await precheck.export()
    assert precheck.written.layout.format == "mcap"


@pytest.mark.parametrize("checked", [True, False])
async def test_a_take_that_leaves_the_selection_while_the_job_waits_stays_out(precheck, checked):
    precheck.request = CombinedExport(selection={"task": ["cups"], "verdict": "none"})
    if checked:
        shown = await precheck.exports.precheck(precheck.request)
        precheck.request = precheck.request.model_copy(update={"precheck_id": shown.id})
    job = await precheck.export(lambda: precheck.change({"verdict": "pass"}))
    if checked:
        assert (job.error.code, precheck.written) == ("precheck_outdated", None)
    else:
        assert (job.notices[0].code, len(precheck.written.takes)) == ("changed_meanwhile", 1)
