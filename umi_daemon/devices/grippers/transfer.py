"""Sends a firmware image to a gripper, on a port that nothing else uses.

The image goes to the spare flash bank, so the running firmware is untouched until `apply`. No step
may run twice. A retry therefore repeats the very same bytes with nothing in between, which the
gripper answers from memory.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from firmware_protocol import gripper_messages as wire
from firmware_protocol.errors import MalformedError
from firmware_protocol.gripper_messages import Command, ErrorCode, UpdateState
from umi_daemon.devices.grippers.images import LeaderImage
from umi_daemon.devices.grippers.port import LinkError, Port, RequestRefusedError
from umi_daemon.model.text import Text

# Each step's wait for a reply, which is the maker's, and its attempts.
PATIENCE = {
    Command.UPDATE_START: (5.0, 4),
    Command.UPDATE_BLOCK: (1.0, 10),
    Command.UPDATE_VERIFY: (2.0, 6),
    Command.UPDATE_APPLY: (2.0, 3),
    Command.UPDATE_ABORT: (0.5, 4),
}
REBOOT_S = 3.0


class NotAppliedError(LinkError):
    """The gripper is known to have kept its old firmware."""


async def send(port: Port, image: LeaderImage, on_progress: Callable[[float], None]) -> None:
    """Ends with the image verified by the gripper. `on_progress` is given the share sent."""
    content = image.content
    label = map(int, (image.version or "0.0.0").split("."))
    start = wire.UpdateStart(len(content), image.crc32, *label).encode()
    try:
        await _step(port, Command.UPDATE_START, start)
    except RequestRefusedError as refusal:
        if refusal.error != ErrorCode.UPDATE_ALREADY_RUNNING:
            raise
        await _step(port, Command.UPDATE_ABORT)  # an earlier host left it unfinished
        await _step(port, Command.UPDATE_START, start)
    for offset in range(0, len(content), wire.BLOCK_BYTES):
        block = wire.UpdateBlock(offset, content[offset : offset + wire.BLOCK_BYTES])
        await _step(port, Command.UPDATE_BLOCK, block.encode())
        on_progress((offset + len(block.data)) / len(content))
    await _step(port, Command.UPDATE_VERIFY)


async def apply(port: Port) -> None:
    """Returns once the gripper has had time to reboot. Only its version can tell the outcome."""
    try:
        await _step(port, Command.UPDATE_APPLY)
    except RequestRefusedError as refusal:
        # If the reply was lost, the retry reaches the new firmware, which knows of no update.
        if refusal.error != ErrorCode.UPDATE_NOT_STARTED:
            raise NotAppliedError(refusal.code, refusal.message) from None
    except LinkError:
        pass  # it may be rebooting
    await asyncio.sleep(REBOOT_S)
    if await _state(port) == UpdateState.VERIFIED:
        message = Text("the gripper on {path} did not switch to it", path=port.path)
        raise NotAppliedError("gripper_refused", message)


async def abort(port: Port) -> None:
    with suppress(LinkError):  # the next update clears up otherwise
        await _step(port, Command.UPDATE_ABORT)


async def _step(port: Port, command: Command, payload: bytes = b"") -> None:
    if await port.request(command, payload, *PATIENCE[command]) != wire.OK:
        raise RequestRefusedError(port.path, command, ErrorCode.WRONG_LENGTH)


async def _state(port: Port) -> int | None:
    try:
        return wire.UpdateStatus.decode(await port.request(Command.UPDATE_STATUS)).state
    except (LinkError, MalformedError):
        return None
