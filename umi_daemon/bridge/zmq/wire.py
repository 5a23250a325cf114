"""EVA's wire: one MessagePack map for each observation, and one for each action.

An array is a map with the binary keys `__ndarray__`, `data`, `dtype` and `shape`. A numpy scalar
has `__npgeneric__`, `data` and `dtype`.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from umi_daemon.bridge.messages import (
    CompressedPicture,
    Groups,
    Joints,
    Kind,
    Lost,
    Message,
    Pose,
    RawPicture,
)
from umi_daemon.model.robot_limits import MAX_VECTOR_VALUES

MAX_MESSAGE_BYTES = 64 * 2**20  # ten pictures of 1920x1080
MAX_PARTS = 256
_MAX_LIST = 2**16  # so that a few bytes cannot claim much memory
_MAX_STAMP_S = 9e9  # its nanoseconds fit 64 bits

# Each of these keys is a map from a group's or a camera's name to its part.
_GROUPED = {"state": Kind.JOINTS, "eef": Kind.POSE, "images": Kind.PICTURE}
_FLAT = {"action": Kind.JOINTS, "action_eef": Kind.POSE}
_NUMBERS = {"f2": "e", "f4": "f", "f8": "d", "b1": "?"}  # numpy's codes, and struct's
_NUMBERS.update(zip(("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"), "bhiqBHIQ"))
_BYTE_ORDERS = {"<": "<", ">": ">", "|": "<"}
_FORMATS = {  # numpy's dtype: struct's byte order and code
    mark + dtype: (order, code)
    for mark, order in _BYTE_ORDERS.items()
    for dtype, code in _NUMBERS.items()
}


class UnreadableError(Exception):
    """Its text says what is wrong, in the same words each time."""


@dataclass(frozen=True)
class Observation:
    stamp_ns: int  # 0 if it has no usable time
    kinds: dict[str, Kind]  # by topic, in the node's order
    messages: list[Message]  # one for each topic: `Lost` if that part cannot be read
    taken_over: bool
    take_over_error: str

    def groups(self) -> Groups:
        """Empty unless every one of them can be read."""
        return tuple((each.topic.partition("/")[2], len(each.values)) for each in self._states())

    def joints(self) -> tuple[float, ...]:
        """Those of all groups, as in an action. Empty unless every one of them is known."""
        values = tuple(value for group in self._states() for value in group.values)
        return values if all(abs(value) < 1e38 for value in values) else ()

    def _states(self) -> list[Joints]:
        groups = [message for message in self.messages if message.topic.startswith("state/")]
        known = [group for group in groups if isinstance(group, Joints)]
        return known if len(known) == len(groups) else []


def read_observation(payload: bytes | memoryview, heard_ns: int, colours: str) -> Observation:
    """`colours` is `bgr` or `rgb`. Raises `UnreadableError` only if no part can be read."""
    import msgpack

    try:
        fields = msgpack.unpackb(
            payload, strict_map_key=False, max_array_len=_MAX_LIST, max_map_len=MAX_PARTS
        )
    except (ValueError, TypeError):
        raise UnreadableError("A message is not MessagePack as EVA's nodes send it.") from None
    parts = list(_parts(fields)) if isinstance(fields, dict) else []
    if not parts:
        raise UnreadableError("A message has no state, images or action, as EVA's nodes send.")
    stamp_ns = _stamp_ns(fields.get("t"))
    messages: list[Message] = []
    for topic, kind, part in parts:
        head = (topic, "", stamp_ns, heard_ns)
        try:
            if kind is Kind.PICTURE:
                messages.append(_picture(head, part, colours))
            elif kind is Kind.POSE:
                messages.append(Pose(*head, _vector(part)))
            else:
                messages.append(Joints(*head, (), _vector(part)))
        except UnreadableError as error:
            messages.append(Lost(*head, 1, f"The node's {topic} {error}."))
    problem = fields.get("hil_error")
    return Observation(
        stamp_ns,
        {topic: kind for topic, kind, _ in parts},
        messages,
        taken_over=fields.get("hil_active") is True,
        take_over_error=problem[:200] if isinstance(problem, str) else "",
    )


def collection_message(start: bool, joints: Sequence[float], now_s: float) -> bytes:
    """The only action that we can write, since a node obeys any other as a joint command.

    EVA sends zeros with it. The measured joints do less harm to a node that knows no `target`.
    """
    import msgpack

    data = struct.pack(f"<{len(joints)}f", *joints)
    action = {b"__ndarray__": True, b"data": data, b"dtype": "<f4", b"shape": [len(joints)]}
    target = "collect_start" if start else "collect_stop"
    return bytes(msgpack.packb({"t": now_s, "action": action, "target": target}))


def _parts(fields: dict[Any, Any]) -> Iterator[tuple[str, Kind, object]]:
    for key, kind in _GROUPED.items():
        groups = fields.get(key)
        if isinstance(groups, dict) and b"data" not in groups:
            named = ((name, part) for name, part in groups.items() if part is not None)
            yield from ((f"{key}/{name!s:.200}", kind, part) for name, part in named)
        elif groups is not None:  # one part with no name
            yield f"{key}/main", kind, groups
    yield from (
        (key, kind, fields[key]) for key, kind in _FLAT.items() if fields.get(key) is not None
    )


def _stamp_ns(t: object) -> int:
    try:
        (seconds,) = _vector(t)
    except (UnreadableError, ValueError):
        return 0
    return round(seconds * 1e9) if 0 < seconds < _MAX_STAMP_S else 0


def _vector(part: object) -> tuple[float, ...]:
    if isinstance(part, dict) and b"__ndarray__" in part:
        data, (order, code), shape = _array(part)
        count = math.prod(shape)
        if count != max(shape, default=1):
            raise UnreadableError(f"has the shape {shape}, and must be one row of values")
        _check_length(count)
        return tuple(map(float, struct.unpack(f"{order}{count}{code}", data)))
    values = part if isinstance(part, list) else [part]
    _check_length(len(values))
    return tuple(map(_number, values))


def _check_length(count: int) -> None:
    if not 0 < count <= MAX_VECTOR_VALUES:
        raise UnreadableError(f"must have 1 to {MAX_VECTOR_VALUES:,} values")


def _number(value: object) -> float:
    if isinstance(value, dict) and b"__npgeneric__" in value:
        value = value.get(b"data")
    if not isinstance(value, (int, float)):
        raise UnreadableError("is not an array or a list of numbers")
    return float(value)


def _picture(head: tuple[str, str, int, int], part: object, colours: str) -> Message:
    if isinstance(part, bytes):
        return CompressedPicture(*head, part)
    if not (isinstance(part, dict) and b"__ndarray__" in part):
        raise UnreadableError("is not an array")
    data, (_, code), shape = _array(part)
    if code != "B":
        raise UnreadableError(f"has the dtype {part[b'dtype']}, and a picture must be uint8")
    encodings = {(): "mono8", (1,): "mono8", (3,): f"{colours}8", (4,): f"{colours}a8"}
    if len(shape) < 2 or not data or tuple(shape[2:]) not in encodings:
        raise UnreadableError(f"has the shape {shape}, and a picture's is [height, width, 3]")
    height, width, *channels = shape
    return RawPicture(*head, width, height, len(data) // height, encodings[tuple(channels)], data)


def _array(part: dict[Any, Any]) -> tuple[bytes, tuple[str, str], list[int]]:
    data, dtype, shape = part.get(b"data"), part.get(b"dtype"), part.get(b"shape")
    if not (isinstance(dtype, str) and dtype in _FORMATS):
        raise UnreadableError("has a dtype that is not one of real numbers")
    if not (isinstance(shape, list) and len(shape) <= 4 and all(map(_is_size, shape))):
        raise UnreadableError("has no valid shape")
    if not isinstance(data, bytes) or len(data) != math.prod(shape) * int(dtype[2:]):
        raise UnreadableError(f"has data that does not fit its shape {shape} and dtype {dtype}")
    return data, _FORMATS[dtype], shape


def _is_size(size: object) -> bool:
    return type(size) is int and size >= 0
