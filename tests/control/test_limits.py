"""A take that nobody stops, and a disk that fills."""

import asyncio
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.virtual_time import as_a_client, loop_clock
from tests.support.waiting import until
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import ProjectChange
from umi_daemon.client import Client, ClientError
from umi_daemon.collect.batch import Batch, BatchOptions
from umi_daemon.collect.interrupts import Interrupts
from umi_daemon.control.machine import State
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.writer import EpisodeWriter

pytestmark = pytest.mark.virtual_time


async def let_pass(controller, seconds):
    """Leaps to just before the take is that old, and sees that it ends only then."""
    take, clock = controller.take, loop_clock()
    await asyncio.sleep(0.01)  # by when the file is open
    clock.advance(seconds - 0.3 - take.elapsed_s(clock.now_ns()))
    take.renew(clock.now_ns())
    await asyncio.sleep(0.2)
    assert controller.state is State.RECORDING
    await asyncio.sleep(0.3)
    assert controller.state is State.STANDBY


def verdicts(data_folder):
    return {
        e.number: e.review and e.review.verdict
        for e in data_folder.episodes.all(data_folder.task.id)
    }


@pytest.mark.parametrize(("language", "words"), [("en", "30 minutes"), ("zh", "30 分钟")])
async def test_a_forgotten_take_is_saved_after_half_an_hour_and_the_operator_told(
    data_folder, backpack, api, spoken, language, words
):
    await api("/preferences", "PATCH", language=language)
    take = await api("/recording/start")
    assert take["limit_s"] == 1800
    await let_pass(backpack.controller, 1800)
    notice = (await api("/status", "GET"))["auto_stop"]
    assert (notice["id"], notice["code"]) == (take["episode_id"], "take_limit")
    assert words in spoken[1] and spoken[1] in (notice["message"], notice["message_zh"])
    episode = await api("/recording/stop", episode_id=take["episode_id"])
    assert (episode["state"], episode["review"]) == ("ready", None)
    assert read_summary(data_folder.episodes.path(episode["id"]))[1].stopped_by == "take_limit"
    await api("/recording/start")
    assert (await api("/status", "GET"))["auto_stop"] is None


async def test_a_project_has_its_own_limit_and_a_forgotten_redo_replaces_nothing(
    data_folder, api, controller
):
    data_folder.catalog.projects.change(data_folder.project.id, ProjectChange(max_take_minutes=0.5))
    await api("/recording/redo")
    await let_pass(controller, 30)
    assert "0.5 minutes" in controller.auto_stop.message
    assert data_folder.numbers() == [0, 1]


async def test_a_take_outlasts_the_gate_and_is_saved_before_the_disk_is_full(
    data_folder, backpack, api, disk, spoken
):
    take = await api("/recording/start")
    disk.fill_to(94)
    await until(lambda: backpack.jobs.room.disk.used_percent > 90)
    await asyncio.sleep(1)
    assert backpack.controller.state is State.RECORDING
    disk.fill_to(96)
    await until(lambda: backpack.controller.state is State.STANDBY)
    episode = data_folder.episodes.get(take["episode_id"])
    assert (episode.state, episode.stopped_by) == ("ready", "disk_nearly_full")
    assert "disk is almost full" in spoken[1]
    assert (await api("/recording/start"))["code"] == "disk"


async def test_the_trash_gives_way_to_a_start_and_to_a_take(data_folder, api, disk):
    episodes = [data_folder.save() for _ in range(3)]
    disk.size_bytes = 100 * episodes[0].size_bytes
    for episode in episodes:
        data_folder.episodes.delete(episode.id)
    disk.fill_to(80.3)
    assert (await api("/recording/start"))["number"] == 4
    assert [item.number for item in data_folder.trash.list().items] == [3, 2]
    disk.fill_to(80.3)
    await until(lambda: data_folder.trash.list().total == 1)
    assert (await api("/recording/stop"))["stopped_by"] is None


async def test_a_redo_passes_a_disk_gate_that_its_earlier_take_has_closed(api, disk):
    disk.fill_to(80, more_bytes=100)
    assert (await api("/recording/start"))["code"] == "disk"
    assert (await api("/recording/redo"))["number"] == 1


async def scripted(api, data_folder, trial=None):
    return await as_a_client(
        Client(api.url).episode, data_folder.task.id, trial=trial, lease_s=600, wait_s=0
    )


async def test_a_script_learns_of_the_limit_and_its_save_counts_but_replaces_nothing(
    data_folder, api, controller, caplog
):
    await as_a_client((await scripted(api, data_folder, trial=7)).save)
    take = await scripted(api, data_folder, trial=7)
    await let_pass(controller, 1800)
    assert verdicts(data_folder) == {0: None, 1: None, 2: "fail"}
    take.score = 0.5
    episode = await as_a_client(take.save)
    assert (episode.state, episode.score, take.stopped_by) == ("ready", 0.5, "take_limit")
    assert "saved the take early" in caplog.text
    assert verdicts(data_folder) == {0: None, 1: None, 2: None}


async def test_a_scripts_take_has_its_failed_review_even_if_the_daemon_dies_at_the_limit(
    data_folder, api, controller, monkeypatch, tmp_path_factory
):
    after_crash = tmp_path_factory.mktemp("crash") / "data"

    def publish(writer, path, real=EpisodeWriter.publish):
        real(writer, path)
        shutil.copytree(data_folder.root / "projects", after_crash / "projects")

    monkeypatch.setattr(EpisodeWriter, "publish", publish)
    take = await api("/recording/start", lease_s=600)
    await let_pass(controller, 1800)
    with closing(Catalog.open(after_crash, Clock())) as catalog:
        episode = catalog.episodes.get(take["episode_id"])
    assert (episode.state, episode.review and episode.review.verdict) == ("ready", "fail")


async def test_a_script_that_fails_after_the_limit_loses_neither_trial(
    data_folder, api, controller
):
    await as_a_client((await scripted(api, data_folder, trial=7)).save)
    take = await scripted(api, data_folder, trial=7)
    await let_pass(controller, 1800)
    with pytest.raises(ClientError) as refusal:
        await as_a_client(take.mark)
    await as_a_client(take.discard)
    assert refusal.value.code == take.stopped_by == "take_limit"
    assert verdicts(data_folder) == {0: None, 1: None, 2: "fail"}


async def test_collection_ends_at_an_attempt_that_outlasts_its_take(data_folder, api, controller):
    loop = asyncio.get_running_loop()

    def run(attempt):
        asyncio.run_coroutine_threadsafe(let_pass(controller, 1800), loop).result()

    script = SimpleNamespace(reset=lambda _: None, run=run, succeeded=lambda _: True)
    options = BatchOptions(data_folder.task.id, 2, 0, None, (1, 1), seed=0, strict=False)
    batch = Batch(Client(api.url), script, options, print)
    with pytest.raises(ConflictError, match="max_take_minutes"):
        await as_a_client(batch.run, Interrupts())
    assert (batch.succeeded, verdicts(data_folder)) == (0, {0: None, 1: "fail"})
