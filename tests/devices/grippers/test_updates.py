"""Firmware updates, from the hub to the simulator's gripper over a pseudo-terminal."""

import asyncio
import itertools
import random
from contextlib import asynccontextmanager

import pytest

from firmware_protocol import gripper_messages as wire
from firmware_protocol.gripper_messages import Command, ErrorCode, UpdateState
from tests.support.firmware import FOLLOWER, image
from tests.support.virtual_time import loop_clock
from tests.support.waiting import until
from tests.support.wire import ScriptedGripper, gripper_hub, running
from umi_daemon.devices.grippers.images import LeaderImage
from umi_daemon.devices.grippers.updates import Sighting
from umi_daemon.devices.grippers.zeros import ZerosInDoubt
from umi_daemon.model.errors import UmiError
from umi_daemon.model.leds import Colour, Light
from umi_daemon.model.slots import Side
from umi_daemon.recording.repair import current_boot_id
from umi_daemon.sim.firmware import SERIALS
from umi_daemon.sim.gripper import Gripper
from umi_daemon.sim.options import Options
from umi_daemon.sim.world import World

pytestmark = pytest.mark.virtual_time
NEW = LeaderImage(image(), "1.3.1")


class TappedGripper(Gripper):
    """`hears` is shown each request, and loses it by answering False."""

    def __init__(self, folder, firmware="1.2.2"):
        self.folder, self.requests, self.hears = folder, [], lambda request: True
        self.world = World(Options(firmware=firmware), loop_clock())
        super().__init__(Side.LEFT, folder / "port", self.world, loop_clock().now_ns())

    def _answer(self, firmware, request, now_ns):
        self.requests.append(request)
        if self.hears(request) is not False:
            super()._answer(firmware, request, now_ns)

    async def run(self):
        while True:
            await asyncio.sleep(0.1)
            self.advance(loop_clock().now_ns())

    def fault(self, name):
        self.world.faults.add((name, Side.LEFT))

    def replug(self):
        self.unplug()
        self.plug_in()

    @property
    def bank(self):
        return self._firmware.spare_bank

    @property
    def zero_in_doubt(self):
        return ZerosInDoubt(self.folder / "zero_in_doubt").has(Side.LEFT, SERIALS[Side.LEFT])

    @asynccontextmanager
    async def daemon(self):
        async with running(gripper_hub(self.folder, lambda: [self.port]), self) as hub:
            await until(lambda: status(hub).serial or status(hub).update)
            yield hub


@pytest.fixture(params=["1.2.2"])
async def gripper(tmp_path, request):
    gripper = TappedGripper(tmp_path, request.param)
    gripper.plug_in()
    yield gripper
    gripper.unplug()


both_error_forms = pytest.mark.parametrize("gripper", ["1.2.2", "1.2.7"], indirect=True)


def status(hub):
    return hub.status(loop_clock().now_ns())[Side.LEFT]


async def replugged(hub, gripper):
    await until(lambda: status(hub).update.stage == "replug")
    assert not status(hub).connected
    gripper.replug()
    await until(lambda: status(hub).connected)
    return status(hub).update.stage, status(hub).firmware


def is_block(request, offset):
    block = request.cmd == Command.UPDATE_BLOCK and wire.UpdateBlock.decode(request.payload)
    return block and block.offset == offset


@both_error_forms
@pytest.mark.parametrize("seed", range(2))
async def test_a_lossy_wire_is_overcome_by_exact_repeats_with_nothing_between(gripper, seed):
    dice, shares = random.Random(seed), []

    def hears(request):
        hub.show(Light(dice.choice(list(Colour))))
        shares.append(status(hub).update.share if status(hub).update else 0)
        return dice.random() > 0.15

    async with gripper.daemon() as hub:
        gripper.hears = hears
        gripper.fault("lose_replies")
        await hub.update_firmware(Side.LEFT, NEW)
        steps = [n for n, each in enumerate(gripper.requests) if 0x70 <= each.cmd <= 0x73]
        sent = gripper.requests[steps[0] : steps[-1] + 1]
        assert await replugged(hub, gripper) == ("done", "1.3.1")
    distinct = [request for request, _ in itertools.groupby(sent)]
    assert [request.cmd for request in distinct] == [0x70, *[0x71] * 20, 0x72, 0x73]
    assert len(sent) > len(distinct)
    assert b"".join(request.payload[6:] for request in distinct[1:-2]) == NEW.content
    assert (shares, len(set(shares))) == (sorted(shares), 21)
    assert gripper.zero_in_doubt


@both_error_forms
@pytest.mark.parametrize(
    ("fault", "words"), [("flash_fails", "flash failed"), ("flash_corrupts", "check failed")]
)
async def test_a_failure_is_aborted_and_the_gripper_works_on(gripper, fault, words):
    gripper.fault(fault)
    async with gripper.daemon() as hub:
        with pytest.raises(UmiError, match=f"{words}. The gripper keeps its old firmware"):
            await hub.update_firmware(Side.LEFT, NEW)
        await until(lambda: status(hub).streaming)
        assert (status(hub).update.stage, gripper.bank.state) == ("failed", UpdateState.IDLE)
    assert (gripper.flash.version, gripper.zero_in_doubt) == (None, False)


@both_error_forms
async def test_an_update_that_an_earlier_host_left_is_cleared(gripper):
    gripper.bank.handlers[Command.UPDATE_START](wire.UpdateStart(9, 9, 1, 2, 3).encode())
    async with gripper.daemon() as hub:
        await hub.update_firmware(Side.LEFT, NEW)
        assert await replugged(hub, gripper) == ("done", "1.3.1")


@both_error_forms
async def test_a_lost_reply_to_apply_is_settled_by_the_version(gripper):
    gripper.fault("lose_apply_reply")
    async with gripper.daemon() as hub:
        await hub.update_firmware(Side.LEFT, NEW)
        assert await replugged(hub, gripper) == ("done", "1.3.1")
    assert sum(request.cmd == Command.UPDATE_APPLY for request in gripper.requests) == 2


async def test_an_apply_that_never_arrives_is_no_success_even_for_the_same_version(gripper):
    gripper.hears = lambda request: request.cmd != Command.UPDATE_APPLY
    async with gripper.daemon() as hub:
        with pytest.raises(UmiError, match="did not switch"):
            await hub.update_firmware(Side.LEFT, LeaderImage(NEW.content, "1.2.2"))
        await until(lambda: status(hub).streaming)
    assert (gripper.bank.state, gripper.zero_in_doubt) == (UpdateState.IDLE, False)


async def test_another_version_than_was_sent_is_a_failure_that_outlasts_a_restart(gripper):
    async with gripper.daemon() as hub:
        await hub.update_firmware(Side.LEFT, NEW)
        gripper.flash.version = "1.2.2"
        assert await replugged(hub, gripper) == ("failed", "1.2.2")
    async with gripper.daemon() as hub:
        assert "1.2.2, although 1.3.1 was sent" in status(hub).update.message
    assert gripper.zero_in_doubt


async def test_a_gripper_that_is_unplugged_midway_keeps_its_firmware_and_takes_another_try(gripper):
    unplug = asyncio.get_running_loop().call_soon
    gripper.hears = lambda request: not is_block(request, 4096) or not unplug(gripper.unplug)
    async with gripper.daemon() as hub:
        with pytest.raises(UmiError, match=r"was unplugged\. The gripper keeps its old firmware"):
            await hub.update_firmware(Side.LEFT, NEW)
        gripper.hears = lambda request: True
        gripper.plug_in()
        await until(lambda: status(hub).connected)
        assert (status(hub).firmware, gripper.zero_in_doubt) == ("1.2.2", False)
        await hub.update_firmware(Side.LEFT, NEW)
        assert await replugged(hub, gripper) == ("done", "1.3.1")


async def stopped_at(gripper, is_the_moment):
    async with gripper.daemon() as hub:
        update = asyncio.create_task(hub.update_firmware(Side.LEFT, NEW))
        gripper.hears = lambda request: not is_the_moment(request) or update.cancel()
        await asyncio.wait([update])
        assert update.cancelled()
    gripper.hears = lambda request: True


async def test_a_daemon_that_stops_while_it_sends_aborts_and_the_next_says_so(gripper):
    await stopped_at(gripper, lambda request: is_block(request, 4096))
    async with gripper.daemon() as hub:
        await until(lambda: status(hub).streaming)
        assert "was interrupted" in status(hub).update.message
    assert (gripper.bank.state, gripper.zero_in_doubt) == (UpdateState.IDLE, False)


@pytest.mark.parametrize("damaged", [False, True])
async def test_no_restart_of_the_daemon_or_damaged_record_stands_in_for_the_replug(
    gripper, damaged
):
    await stopped_at(gripper, lambda request: request.cmd == Command.UPDATE_APPLY)
    assert gripper.zero_in_doubt
    if damaged:
        next((gripper.folder / "firmware").iterdir()).write_text("{")
    for _ in range(2):
        async with gripper.daemon() as hub:
            await asyncio.sleep(5)
            assert (status(hub).update.stage, status(hub).connected) == ("replug", False)
            with pytest.raises(UmiError, match="Unplug the gripper"):
                await hub.update_firmware(Side.LEFT, NEW)
    gripper.replug()  # while no daemon watches
    async with gripper.daemon() as hub:
        await until(lambda: status(hub).connected)
        assert (status(hub).update.stage, status(hub).firmware) == ("done", "1.3.1")


@pytest.mark.parametrize(
    ("same_boot", "now_s", "uptime_s", "replugged"),
    [
        (True, 100, 2, False),
        (True, 100.5, 0.4, True),
        (True, 86_500, 0.99 * 86_402, False),  # a day later, by a slow clock
        (False, 30, 500, False),  # the backpack restarted, and USB kept its power
        (False, 300, 5, True),
    ],
)
async def test_only_a_later_boot_counts_as_the_replug(same_boot, now_s, uptime_s, replugged):
    boot_id = current_boot_id() if same_boot else "another"
    seen = Sighting(boot_id=boot_id, at_ns=100 * 10**9, uptime_ms=2000)
    assert seen.has_rebooted(1000 * uptime_s, now_s * 10**9) == replugged


async def test_nothing_is_sent_if_the_stage_cannot_be_stored(gripper):
    async with gripper.daemon() as hub:
        (gripper.folder / "firmware").write_text("in the way")
        with pytest.raises(UmiError, match="keeps its old firmware"):
            await hub.update_firmware(Side.LEFT, NEW)
    assert all(request.cmd != Command.UPDATE_START for request in gripper.requests)


async def test_a_followers_image_that_gets_past_the_checks_ruins_the_gripper(gripper):
    async with gripper.daemon() as hub:
        await hub.update_firmware(Side.LEFT, LeaderImage(image(FOLLOWER), "1.3.1"))
        gripper.replug()
        gripper.requests.clear()
        await asyncio.sleep(10)
        assert (status(hub).update.stage, status(hub).connected) == ("restarting", False)
    assert gripper.requests == []


@pytest.mark.parametrize(
    ("serial", "travel", "code", "may_be_vouched_for"),
    [
        ("TCGU01A24Z0001s", None, "gripper_offline", False),
        ("TCGU01A24Z0001", None, "unknown_role", True),
        ("TCGU01A24Z0001m", bytes([ErrorCode.UNKNOWN_COMMAND]), "unknown_role", True),
    ],
)
async def test_only_a_leader_is_sent_anything(tmp_path, serial, travel, code, may_be_vouched_for):
    gripper = ScriptedGripper(tmp_path / "port", serial)
    gripper.replies[Command.UPDATE_START] = b"\0\0"  # which is not the one good reply
    if travel:
        gripper.replies[Command.TRAVEL] = travel
    async with running(gripper_hub(tmp_path, lambda: [gripper.path]), gripper) as hub:
        for vouched in (False, True):
            await asyncio.sleep(1)
            with pytest.raises(UmiError) as refusal:
                await hub.update_firmware(Side.LEFT, NEW, has_no_motor=vouched)
            sent = vouched and may_be_vouched_for
            assert refusal.value.code == ("firmware_failed" if sent else code)
            assert bool(gripper.asked(Command.UPDATE_START)) == sent
    gripper.unplug()
    assert not gripper.asked(Command.UPDATE_BLOCK)
