"""Whether a file is a whole firmware image for a hand-held gripper. No I/O.

A gripper takes any bytes, and after the wrong ones only the factory can revive it. So a file needs
proof of two things, and its name is proof of neither:
- that it is whole: a size and CRC that we know, an entry in the maker's manifest, or a checksum;
- that it is a leader's: the same table or manifest, or else the names of its tasks.
"""

import hashlib
import re
import struct
import zlib
from dataclasses import dataclass
from enum import Enum
from typing import Annotated

from pydantic import BaseModel, StringConstraints, ValidationError

from firmware_protocol.gripper_messages import MAX_IMAGE_BYTES
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.text import Text

MAX_MANIFEST_BYTES = 64 * 1024

# By size and CRC-32, from the maker's manifests.
LEADER_RELEASES = {
    (116_884, 0xACB8F971): "1.2.0",
    (116_840, 0xEC491CBD): "1.2.1",
    (117_980, 0x28742359): "1.2.2",
    (118_236, 0x17F5E76B): "1.2.4",
    (118_220, 0x885B8706): "1.2.5",
    (118_300, 0x350393B5): "1.2.6",
    (132_808, 0xEDD8341C): "1.3.1",
}
FOLLOWER_RELEASES = {(156_412, 0x01B5A052), (189_828, 0x8B05F9A3)}  # 1.1.5 and 1.3.1

# Names that the firmware logs under. Leaders 1.2.0 to 1.2.2 have the first two and not the others,
# and followers 1.1.0 to 1.1.5 the reverse.
LEADER_NAMES = (b"TASK_ENCODER", b"Encoder Max Cal")
FOLLOWER_NAMES = (b"CANMOTOR", b"BSP_FDCAN")

# Of the gripper's STM32H5.
FLASH = range(0x0800_0000, 0x0800_0000 + MAX_IMAGE_BYTES)
RAM = range(0x2000_0000, 0x200A_0000 + 1)
START_UP_WORDS = 32

CHECKSUM = re.compile(r"(?:0x)?([0-9a-f]{8}|[0-9a-f]{64})")


class Refusal(Enum):
    """A member's name is its code."""

    IMAGE_TOO_LARGE = Text(
        "This file is too large to be gripper firmware, which has at most {most:,} bytes. "
        "If it is an archive, unpack it."
    )
    NOT_FIRMWARE = Text(
        "This file is not firmware for a hand-held gripper. "
        "Download the maker's tc-gu-01-master file itself, and not the page that shows it."
    )
    FOLLOWER_IMAGE = Text(
        "This is firmware for a motorised follower, whatever its name, and would ruin a hand-held "
        "gripper. Choose the maker's tc-gu-01-master file."
    )
    IMAGE_CUT_SHORT = Text("This firmware file is cut short. Download it again.")
    UNKNOWN_IMAGE = Text(
        "The backpack does not know this firmware, so it cannot tell if it is damaged. Add the "
        "manifest.json that came with it, or the checksum that the maker gives for it."
    )
    WRONG_CHECKSUM = Text(
        "This file does not have that checksum. Check what you typed, or download the file again."
    )
    NOT_IN_MANIFEST = Text(
        "The manifest lists no gripper firmware with this file's size and checksum. "
        "Download both again, from the same release."
    )
    INVALID_CHECKSUM = Text(
        "A checksum is a CRC-32 such as 0x28742359, or a SHA-256 of 64 digits and letters."
    )
    INVALID_MANIFEST = Text("The manifest cannot be read. Choose the maker's manifest.json.")

    def error(self) -> InvalidInputError:
        return InvalidInputError(self.name.lower(), self.value.format(most=MAX_IMAGE_BYTES))


@dataclass(frozen=True)
class LeaderImage:
    """Only `checked` makes one."""

    content: bytes
    version: str | None  # a checksum does not tell it

    @property
    def crc32(self) -> int:
        return zlib.crc32(self.content)


class _Listed(BaseModel):
    version: Annotated[str, StringConstraints(pattern=r"^(1?[0-9]{1,2}\.){2}1?[0-9]{1,2}\b")]
    size_bytes: int
    crc32: str
    sha256: str | None = None
    sn_suffix: str

    def describes(self, content: bytes) -> bool:
        checksums = filter(None, (self.crc32, self.sha256))
        return self.size_bytes == len(content) and all(_has(content, c) for c in checksums)


class _Manifest(BaseModel):
    images: dict[str, _Listed]


def checked(content: bytes, manifest: str | None = None, checksum: str = "") -> LeaderImage:
    if len(content) > MAX_IMAGE_BYTES:
        raise Refusal.IMAGE_TOO_LARGE.error()
    fingerprint = (len(content), zlib.crc32(content))
    if not (version := LEADER_RELEASES.get(fingerprint)):
        if fingerprint in FOLLOWER_RELEASES or any(name in content for name in FOLLOWER_NAMES):
            raise Refusal.FOLLOWER_IMAGE.error()
        if len(content) < _least_size(content):
            raise Refusal.IMAGE_CUT_SHORT.error()
        if manifest is not None:
            version = _version_in(manifest, content)
        elif not any(name in content for name in LEADER_NAMES):
            raise Refusal.NOT_FIRMWARE.error()
        elif not checksum.strip():
            raise Refusal.UNKNOWN_IMAGE.error()  # without our own sum, which would be typed back
    if checksum.strip():
        if not CHECKSUM.fullmatch(checksum.strip().lower()):
            raise Refusal.INVALID_CHECKSUM.error()
        if not _has(content, checksum):
            raise Refusal.WRONG_CHECKSUM.error()
    return LeaderImage(content, version)


def _least_size(content: bytes) -> int:
    """An image begins with the top of its stack and the address of its start-up code.

    That code ends with the same top, and with where the variables' first values lie in flash and
    go in RAM. Those values are the last thing in the file.
    """
    stack, entry = struct.unpack_from("<II", content.ljust(8, b"\0"))
    if stack not in RAM or entry not in FLASH or entry % 2 == 0:
        raise Refusal.NOT_FIRMWARE.error()
    at, size = (entry - FLASH.start) & ~3, 4 * START_UP_WORDS
    words = struct.unpack(f"<{START_UP_WORDS}I", content[at : at + size].ljust(size, b"\0"))
    for top, source, start, end in zip(words, words[1:], words[2:], words[3:], strict=False):
        if top == stack and source in FLASH and start in RAM and end in RAM:
            return int(source - FLASH.start + end - start)
    return int(at + size)


def _version_in(manifest: str, content: bytes) -> str:
    try:
        images = _Manifest.model_validate_json(manifest.removeprefix("\ufeff")).images
    except ValidationError:
        raise Refusal.INVALID_MANIFEST.error() from None
    if not (entries := [entry for entry in images.values() if entry.describes(content)]):
        raise Refusal.NOT_IN_MANIFEST.error()
    if any(entry.sn_suffix.lower() != "m" for entry in entries):
        raise Refusal.FOLLOWER_IMAGE.error()
    return ".".join(str(int(part)) for part in re.findall("[0-9]+", entries[0].version)[:3])


def _has(content: bytes, checksum: str) -> bool:
    digits = checksum.strip().lower().removeprefix("0x")
    return digits.zfill(8) in (f"{zlib.crc32(content):08x}", hashlib.sha256(content).hexdigest())
