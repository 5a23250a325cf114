"""Commands that overlap slow work of the catalog. The gates are real, but for the devices'."""

import asyncio
import threading
from contextlib import closing

import pytest

from tests.support.shelf import Shelf
from tests.support.waiting import PATIENCE_S, until
from tests.support.wire import running
from umi_daemon.app import _wire
from umi_daemon.catalog.records import TaskChange
from umi_daemon.control import gates
from umi_daemon.control.machine import State
from umi_daemon.control.take import StartOptions
from umi_daemon.model.config import Config
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.rig import Side
from umi_daemon.model.rig_record import RigRecord
from umi_daemon.model.samples import ButtonPress, Gesture

PLAIN = StartOptions()


@pytest.fixture
def shelf(tmp_path):
    shelf = Shelf(tmp_path)
    with closing(shelf.catalog):
        shelf.save()
        yield shelf


@pytest.fixture
async def controller(shelf, monkeypatch):
    services = _wire(Config(data_dir=shelf.root, device_id="pack"), shelf.catalog)
    monkeypatch.setattr(gates, "GATES", gates.GATES[1:2])
    monkeypatch.setattr("umi_daemon.control.controller.lost_device", lambda *_: None)
    monkeypatch.setattr(services.rig, "record", lambda *_: RigRecord())
    await services.choices.change(voice=False)
    await services.selection.choose(shelf.task.id)
    return services.controller


@pytest.fixture
def may_delete(shelf, monkeypatch):
    """Deleting waits for this event."""
    event, delete = threading.Event(), shelf.episodes.delete
    monkeypatch.setattr(shelf.episodes, "delete", lambda id: event.wait(PATIENCE_S) and delete(id))
    yield event
    event.set()


def press(controller, side, gesture):
    controller.press(ButtonPress(side=side, gesture=gesture, pressed_ns=0))


async def test_a_start_waits_for_the_delete_that_makes_room_for_it(shelf, controller, may_delete):
    shelf.catalog.tasks.change(shelf.task.id, TaskChange(target_episodes=1))
    async with running(controller):
        await asyncio.sleep(0)
        for _ in range(2):
            press(controller, Side.LEFT, Gesture.DOUBLE)
        start = asyncio.create_task(controller.start(PLAIN))
        await asyncio.wait([start], timeout=0.3)
        may_delete.set()
        await start
        await controller.stop()
    assert shelf.numbers() == [1]


async def test_stop_answers_while_a_redo_is_still_deleting(shelf, controller, may_delete):
    async with running(controller):
        await asyncio.sleep(0)
        redo = asyncio.create_task(controller.start(PLAIN, redo=True))
        await until(lambda: controller.state is State.RECORDING)
        saved = await controller.stop()
        may_delete.set()
        assert (await redo).header.id == saved.id
    assert shelf.numbers() == [1]


async def test_a_take_that_is_not_listed_yet_does_not_pass_its_deletion_to_the_one_before(
    shelf, controller, monkeypatch
):
    def locked(*_):
        raise ConflictError("catalog_failed", "database is locked")

    async with running(controller):
        await asyncio.sleep(0)
        with monkeypatch.context() as patch:
            patch.setattr(shelf.episodes, "add", locked)
            await controller.start(PLAIN)
            with pytest.raises(ConflictError, match="will be listed"):
                await controller.stop()
            press(controller, Side.LEFT, Gesture.DOUBLE)
            assert controller.state is State.STANDBY
            with pytest.raises(ConflictError) as refusal:
                await controller.start(PLAIN, redo=True)
            assert refusal.value.code == "no_episode"
        await until(lambda: shelf.numbers() == [0, 1])
        await until(lambda: controller._last_episode())
        await controller.start(PLAIN, redo=True)
        await controller.stop()
    assert shelf.numbers() == [0, 2]


async def test_a_redo_that_could_not_delete_does_not_leave_both_takes_to_be_counted(
    shelf, controller, monkeypatch
):
    def failing(_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(shelf.episodes, "delete", failing)
    async with running(controller):
        await asyncio.sleep(0)
        with pytest.raises(ConflictError, match="Episode 0 was not deleted"):
            await controller.start(PLAIN, redo=True)
        await until(lambda: controller.state is State.STANDBY)
    assert shelf.numbers() == [0]


async def test_shutting_down_abandons_a_queued_start(shelf, controller):
    async with running(controller):
        await asyncio.sleep(0)
        await controller.start(PLAIN)
        press(controller, Side.LEFT, Gesture.HOLD)
        press(controller, Side.RIGHT, Gesture.HOLD)
        await controller.shut_down()
        assert controller.state is State.STANDBY
    assert shelf.numbers() == [0, 1]
    assert not list(shelf.root.rglob("*.partial"))
