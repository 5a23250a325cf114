"""Finds the grippers, gives each its side, and keeps them connected."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from firmware_protocol.errors import MalformedError
from firmware_protocol.gripper_messages import Command
from umi_daemon.devices.grippers.identity import GripperIdentity, identify
from umi_daemon.devices.grippers.images import LeaderImage
from umi_daemon.devices.grippers.link import GripperLink, Opening
from umi_daemon.devices.grippers.port import LinkError, Port, RequestRefusedError
from umi_daemon.devices.grippers.stream import GripperStream
from umi_daemon.devices.grippers.updates import Updates, require_leader
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.firmware import GripperUpdate
from umi_daemon.model.leds import Light
from umi_daemon.model.samples import ButtonPress, Fault, Sink
from umi_daemon.model.slots import Side
from umi_daemon.model.status import GripperStatus
from umi_daemon.model.text import Text, joined

SCAN_S = 0.5

log = logging.getLogger(__name__)


class Grippers:
    def __init__(
        self,
        find_ports: Callable[[], Sequence[Path]],
        sink: Sink,
        on_press: Callable[[ButtonPress], None],
        rounds: Rounds,
        updates: Updates,
    ) -> None:
        self._rounds, self._clock, self._updates = rounds, rounds.clock, updates
        self._find_ports, self._sink, self._on_press = find_ports, sink, on_press
        self._links: dict[Side, GripperLink] = {}
        self._users: dict[Path, asyncio.Task[None]] = {}  # of each open port
        self._updating: set[Path] = set()
        self._problems: dict[Path, str] = {}  # why each port has no link
        self._light: Light | None = None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                if len(self._links) < len(Side):
                    await self._scan(tasks)
                await asyncio.sleep(SCAN_S)

    async def _scan(self, tasks: asyncio.TaskGroup) -> None:
        found = set(await asyncio.to_thread(self._find_ports))
        self._problems = {path: why for path, why in self._problems.items() if path in found}
        for path in sorted(found - self._users.keys() - self._updating):
            self._users[path] = tasks.create_task(self._use_port(path))

    def status(self, now_ns: int) -> dict[Side, GripperStatus]:
        # A port without a link has no side, so its problem may be that of either missing one.
        why = joined(self._problems.values(), "; ") or Text("not found; check the gripper's cable")
        missing = dict.fromkeys(Side, GripperStatus(problem=why))
        grippers = missing | {side: link.status(now_ns) for side, link in self._links.items()}
        return {side: self._updates.shown_in(side, each) for side, each in grippers.items()}

    def streaming(self, now_ns: int) -> dict[Side, Opening]:
        """For those who ask many times a second, as `status` costs far more."""
        openings = ((side, link.opening(now_ns)) for side, link in self._links.items())
        return {side: opening for side, opening in openings if opening}

    def show(self, light: Light) -> None:
        self._light = light
        for link in self._links.values():
            link.show(light)

    def link(self, side: Side) -> GripperLink:
        if side not in self._links:
            message = Text("the {side} gripper is not connected", side=side.text)
            raise LinkError("gripper_offline", message)
        return self._links[side]

    async def update_firmware(
        self, side: Side, image: LeaderImage, has_no_motor: bool = False
    ) -> GripperUpdate:
        """Not for use during a take. `has_no_motor` vouches for a gripper of unknown role."""
        if side not in self._links:
            problem = self.status(self._clock.now_ns())[side].problem
            message = Text("The {side} gripper cannot be updated now: {problem}")
            raise LinkError("gripper_offline", message.format(side=side.text, problem=problem))
        async with self._port_alone(self._links[side].path) as port:
            try:
                identity = await _greet(port)  # again, since it is this one that gets the image
            except MalformedError as garbled:
                raise LinkError("gripper_unusable", _strange(port.path, garbled)) from None
            if not has_no_motor:
                await require_leader(port, identity)
            return await self._updates.install(port, identity, image)

    @asynccontextmanager
    async def _port_alone(self, path: Path) -> AsyncIterator[Port]:
        """Ends the link, so that no poll, heartbeat or LED change comes between two attempts."""
        self._updating.add(path)
        try:
            self._users[path].cancel()
            await asyncio.wait([self._users[path]])
            async with Port.open(path, self._rounds) as port:
                yield port
        finally:
            self._updating.remove(path)

    async def _use_port(self, path: Path) -> None:
        try:
            async with Port.open(path, self._rounds) as port:
                await self._serve(port)
        except* LinkError as lost:
            self._note(path, str(lost.exceptions[0]))
        except* MalformedError as garbled:
            self._note(path, _strange(path, garbled.exceptions[0]))
        finally:
            del self._users[path]

    def _note(self, path: Path, problem: str) -> None:
        if problem != self._problems.get(path):
            log.warning("%s", problem)
        self._problems[path] = problem

    async def _serve(self, port: Port) -> None:
        identity = await _greet(port)
        side = identity.side
        if side not in self._links and not await self._updates.admit(port, identity):
            await port.watch()  # until it is unplugged
        if other := self._links.get(side):
            message = Text(
                "{one} and {other} are both {side} grippers, so the one on {path} is not used; "
                "a rig needs one odd and one even serial",
                one=other.identity.serial,
                other=identity.serial,
                side=side.text,
                path=port.path,
            )
            raise LinkError("gripper_unusable", message)
        link = self._links[side] = GripperLink(
            port, identity, GripperStream(side, self._sink, self._on_press)
        )
        self._problems.pop(port.path, None)
        log.info("%s gripper %s (%s) on %s", side, identity.serial, identity.firmware, port.path)
        if self._light:
            link.show(self._light)
        try:
            await link.run()
        except Exception:
            now_ns = self._clock.now_ns()
            self._sink(Fault.at(now_ns, "disconnected", f"{side}_gripper", identity.serial))
            raise
        finally:
            del self._links[side]


async def _greet(port: Port) -> GripperIdentity:
    with suppress(RequestRefusedError):  # an earlier host may have left the stream running
        await port.request(Command.STOP_STREAM)
    return await identify(port)


def _strange(path: Path, garbled: BaseException) -> str:
    return f"the gripper on {path} answers strangely: {garbled}"
