"""The gripper's end of a firmware update. Like the real one, it checks only the transfer."""

import struct
import zlib
from collections.abc import Callable

from firmware_protocol import gripper_messages as messages
from firmware_protocol.gripper_messages import Command, ErrorCode, UpdateState
from umi_daemon.sim.faults import FaultName

PAGE_BYTES = 8 * messages.BLOCK_BYTES  # it writes its flash after every eighth block


class BadRequestError(Exception):
    def __init__(self, code: ErrorCode) -> None:
        self.code = code


def require(condition: bool, otherwise: ErrorCode = ErrorCode.BAD_PARAMETER) -> None:
    if not condition:
        raise BadRequestError(otherwise)


class SpareBank:
    def __init__(self, has_fault: Callable[[FaultName], bool]) -> None:
        self.state = UpdateState.IDLE
        self._has_fault = has_fault
        self._start = messages.UpdateStart(1, 0, 0, 0, 0)
        self._content = bytearray()
        self._error = 0
        self.handlers: dict[int, Callable[[bytes], bytes]] = {
            Command.UPDATE_START: self._begin,
            Command.UPDATE_BLOCK: self._write,
            Command.UPDATE_VERIFY: self._verify,
            Command.UPDATE_APPLY: self._apply,
            Command.UPDATE_ABORT: self._abort,
            Command.UPDATE_STATUS: self._status,
        }

    @property
    def boots(self) -> bool:
        """Neither a file that is no program does, nor a follower's, which needs a CAN bus."""
        stack, entry = struct.unpack_from("<II", self._content.ljust(8, b"\0"))
        is_program = stack >> 24 == 0x20 and 0 < entry - 0x0800_0000 < len(self._content)
        return is_program and b"FDCAN" not in self._content

    @property
    def version(self) -> str | None:
        """We cannot run the image, so we believe its label, which the real gripper ignores."""
        label = (self._start.target_major, self._start.target_minor, self._start.target_patch)
        return "{}.{}.{}".format(*label) if any(label) else None

    def _begin(self, payload: bytes) -> bytes:
        start = messages.UpdateStart.decode(payload)
        require(self.state is UpdateState.IDLE, ErrorCode.UPDATE_ALREADY_RUNNING)
        require(start.firmware_size > 0)
        require(start.firmware_size <= messages.MAX_IMAGE_BYTES, ErrorCode.IMAGE_TOO_LARGE)
        self.state, self._start = UpdateState.STARTED, start
        return messages.OK

    def _write(self, payload: bytes) -> bytes:
        block = messages.UpdateBlock.decode(payload)
        self._require_state(UpdateState.STARTED, UpdateState.RECEIVING)
        require(0 < len(block.data) <= messages.BLOCK_BYTES)
        end = block.offset + len(block.data)
        follows = block.offset == len(self._content) and end <= self._start.firmware_size
        self._fail_unless(follows, ErrorCode.WRONG_OFFSET)
        broken = end >= PAGE_BYTES and self._has_fault(FaultName.FLASH_FAILS)
        self._fail_unless(not broken, ErrorCode.FLASH_FAILED)
        self.state = UpdateState.RECEIVING
        self._content += block.data
        if self._has_fault(FaultName.FLASH_CORRUPTS):
            self._content[-1] ^= 1
        return messages.OK

    def _verify(self, _: bytes) -> bytes:
        self._require_state(UpdateState.STARTED, UpdateState.RECEIVING)
        promised = (self._start.firmware_size, self._start.firmware_crc32)
        whole = (len(self._content), zlib.crc32(self._content)) == promised
        self._fail_unless(whole, ErrorCode.CHECK_FAILED)
        self.state = UpdateState.VERIFIED
        return messages.OK

    def _apply(self, _: bytes) -> bytes:
        self._require_state(UpdateState.VERIFIED)
        self.state = UpdateState.APPLYING
        return messages.OK

    def _abort(self, _: bytes) -> bytes:
        self.state, self._content, self._error = UpdateState.IDLE, bytearray(), 0
        return messages.OK

    def _status(self, _: bytes) -> bytes:
        written = len(self._content)
        progress_ppt = 1000 * written // self._start.firmware_size
        return messages.UpdateStatus(self.state, self._error, written, progress_ppt).encode()

    def _require_state(self, *states: UpdateState) -> None:
        require(self.state in states, ErrorCode.UPDATE_NOT_STARTED)

    def _fail_unless(self, condition: bool, error: ErrorCode) -> None:
        if not condition:
            self.state, self._error = UpdateState.FAILED, error
            raise BadRequestError(error)
