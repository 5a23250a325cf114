"""Files that are shaped like the maker's firmware images. None is a program: never send one to a
real gripper.
"""

import json
import random
import struct
import zlib
from base64 import b64encode

LEADER, FOLLOWER = b"TASK_ENCODER", b"BSP_FDCAN"


def image(names=LEADER, size=20_000):
    flash, ram, entry, data_bytes = 0x0800_0000, 0x2000_0000, size // 2 & ~3, 192
    stack = ram + 0xA0000
    content = bytearray(random.Random(size).randbytes(size))
    struct.pack_into("<II", content, 0, stack, flash + entry + 1)
    pool = (stack, flash + size - data_bytes, ram, ram + data_bytes)
    struct.pack_into("<4I", content, entry + 56, *pool)
    content[1000 : 1000 + len(names)] = names
    return bytes(content)


def manifest(content, version="1.3.1", role="m", **more):
    entry = {"version": version, "size_bytes": len(content), "crc32": crc(content)}
    return json.dumps({"images": {"master": entry | {"sn_suffix": role, "note": "…"} | more}})


def crc(content):
    return f"0x{zlib.crc32(content):08X}"


def request_body(content=None, version="1.3.1"):
    content = content or image()
    return {"image_base64": b64encode(content).decode(), "manifest": manifest(content, version)}
