"""Finds the grippers, gives each its side, and keeps them connected."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from firmware_protocol.errors import MalformedError
from firmware_protocol.gripper_messages import Command
from umi_daemon.devices.grippers.identity import identify
from umi_daemon.devices.grippers.link import GripperLink
from umi_daemon.devices.grippers.port import LinkError, Port, RequestRefusedError
from umi_daemon.devices.grippers.stream import GripperStream
from umi_daemon.model.clock import Clock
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
        clock: Clock,
    ) -> None:
        self._clock = clock
        self._find_ports, self._sink, self._on_press = find_ports, sink, on_press
        self._links: dict[Side, GripperLink] = {}
        self._ports_in_use: set[Path] = set()
        self._problems: dict[Path, str] = {}  # why each port has no link
        self._light: Light | None = None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                found = set(await asyncio.to_thread(self._find_ports))
                self._problems = {p: why for p, why in self._problems.items() if p in found}
                for path in sorted(found - self._ports_in_use):
                    self._ports_in_use.add(path)
                    tasks.create_task(self._use_port(path))
                await asyncio.sleep(SCAN_S)

    def status(self, now_ns: int) -> dict[Side, GripperStatus]:
        # A port without a link has no side, so its problem may be that of either missing one.
        why = joined(self._problems.values(), "; ") or Text("not found; check the gripper's cable")
        missing = dict.fromkeys(Side, GripperStatus(problem=why))
        return missing | {side: link.status(now_ns) for side, link in self._links.items()}

    def show(self, light: Light) -> None:
        self._light = light
        for link in self._links.values():
            link.show(light)

    def link(self, side: Side) -> GripperLink:
        if side not in self._links:
            message = Text("the {side} gripper is not connected", side=side.text)
            raise LinkError("gripper_offline", message)
        return self._links[side]

    async def _use_port(self, path: Path) -> None:
        try:
            async with Port.open(path, self._clock) as port:
                await self._serve(port)
        except* LinkError as lost:
            self._note(path, str(lost.exceptions[0]))
        except* MalformedError as garbled:
            self._note(path, f"the gripper on {path} answers strangely: {garbled.exceptions[0]}")
        self._ports_in_use.remove(path)

    def _note(self, path: Path, problem: str) -> None:
        if problem != self._problems.get(path):
            log.warning("%s", problem)
        self._problems[path] = problem

    async def _serve(self, port: Port) -> None:
        with suppress(RequestRefusedError):  # an earlier host may have left the stream running
            await port.request(Command.STOP_STREAM)
        identity = await identify(port)
        side = identity.side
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
