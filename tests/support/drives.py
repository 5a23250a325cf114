"""Drives with a volatile cache, as a process: `python drives.py SEED IMAGE...`.

Each image is served through FUSE as the file `IMAGE.drive`, for a loop device to stand on. The loop
device passes its flushes on as `fsync`. A line on stdin cuts the power: every drive stops answering
at that instant, and forgets some or all of the blocks that it was given since its last flush.
What still waits for a drive fails when stdin is closed. The layouts are those of linux/fuse.h.
"""

import errno
import os
import random
import select
import stat
import struct
import subprocess
import sys
from contextlib import suppress

GETATTR, OPEN, READ, WRITE, FSYNC, INIT, INTERRUPT = 3, 14, 15, 16, 20, 26, 36
REQUEST = struct.Struct("<4xIQ24x")  # opcode, number
TRANSFER = struct.Struct("<8xQI20x")  # offset, size
ANSWER = struct.Struct("<IiQ")  # length, error, number
BIG_WRITES, MAX_PAGES, DIRECT_IO = 1 << 5, 1 << 22, 1
BLOCK_BYTES = 4096
MAX_WRITE_BYTES = 1 << 20
SHARES_FORGOTTEN = (1, 0.5, 0.05)


class Drive:
    def __init__(self, image):
        self._image = os.open(image, os.O_RDWR)
        self._overwritten = []  # since the last flush: where, and what was there before
        self._kernel = os.open("/dev/fuse", os.O_RDWR)
        options = f"fd={self._kernel},rootmode={stat.S_IFREG:o},user_id=0,group_id=0"
        command = ["mount", "-i", "-t", "fuse", "-o", options, "drive", f"{image}.drive"]
        subprocess.run(command, pass_fds=[self._kernel], check=True)

    def fileno(self):
        return self._kernel

    def serve(self):
        request = memoryview(os.read(self._kernel, MAX_WRITE_BYTES + BLOCK_BYTES))
        opcode, number = REQUEST.unpack_from(request)
        if opcode != INTERRUPT:
            answer = self._answer(opcode, request[REQUEST.size :])
            error, body = (-errno.ENOSYS, b"") if answer is None else (0, answer)
            with suppress(FileNotFoundError):  # whoever asked has been killed
                os.writev(self._kernel, [ANSWER.pack(ANSWER.size + len(body), error, number), body])

    def _answer(self, opcode, body):
        if opcode in (READ, WRITE):
            offset, size = TRANSFER.unpack_from(body)
            held = os.pread(self._image, size, offset)
            if opcode == READ:
                return held
            self._overwritten.append((offset, held))
            return struct.pack("<I4x", os.pwrite(self._image, body[TRANSFER.size :], offset))
        if opcode == FSYNC:
            self._overwritten.clear()
            return b""
        if opcode == GETATTR:
            size = os.fstat(self._image).st_size
            return struct.pack("<24xQ44xII20x", size, stat.S_IFREG | 0o600, 1)
        if opcode == OPEN:
            return struct.pack("<8xI4x", DIRECT_IO)
        if opcode == INIT:
            limits = MAX_WRITE_BYTES, MAX_WRITE_BYTES // BLOCK_BYTES
            return struct.pack("<II4xI4xI4xH34x", 7, 28, BIG_WRITES | MAX_PAGES, *limits)
        return None

    def forget(self, chance):
        """Each block by itself, as a drive stores them in any order."""
        share = chance.choice(SHARES_FORGOTTEN)
        for offset, held in reversed(self._overwritten):
            for start in range(0, len(held), BLOCK_BYTES):
                if chance.random() < share:
                    os.pwrite(self._image, held[start : start + BLOCK_BYTES], offset + start)


def main(seed, *images):
    drives, chance = [Drive(image) for image in images], random.Random(seed)
    print("on", flush=True)
    while sys.stdin not in (asked := select.select([sys.stdin, *drives], [], [])[0]):
        for drive in asked:
            drive.serve()
    print("off", flush=True)
    for drive in drives:
        drive.forget(chance)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
