"""A later calibration, which an export uses in place of the one in a recording. No I/O.

A value names its device by serial, so that it cannot land on another rig's. Only a user who names
a slot or a side gets it for whatever device was there.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from itertools import permutations
from statistics import mean
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, StringConstraints
from pydantic_core import to_json

from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.calibration import Fisheye, TactileRecipe, TcpOffset, size_of
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.latency import BY_SLOT, LatencyMs, eyes_in_one_picture, recorded_latencies
from umi_daemon.model.names import Naming, stream_words
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.slots import (
    GRIPPER_CAMERA_SIZE,
    TACTILE_SLOTS,
    WRIST_SIZES,
    WRIST_SLOTS,
    Size,
    at_size,
    size_text,
)
from umi_daemon.model.text import Text

T = TypeVar("T")


class Kind(StrEnum):
    """Each is a table of `Corrections`."""

    LATENCY = "latencies_ms"
    LENS = "lenses"
    RECIPE = "recipes"
    TCP_OFFSET = "tcp_offsets"

    @property
    def text(self) -> Text:
        return _KINDS[self]


_KINDS = {
    Kind.LATENCY: Text("the latency"),
    Kind.LENS: Text("the lens"),
    Kind.RECIPE: Text("the tactile recipe"),
    Kind.TCP_OFFSET: Text("the TCP offset"),
}


class Part(Model):
    """One thing about a take's devices that can be corrected."""

    kind: Kind
    place: str  # a camera's slot, or a gripper's side
    names: tuple[str, ...]  # of its device: serials, or for a latency one of `camera_names`
    backpack: str
    twin: "Part | None" = None  # the other eye, if both come in one picture and so have one latency
    lens_size: Size = GRIPPER_CAMERA_SIZE  # of the pictures that a lens must be for

    @property
    def device(self) -> tuple[str, ...]:
        """The same in every take that this device recorded."""
        serials = [name.casefold() for name in self.names if not name.startswith(BY_SLOT)]
        return (self.kind, *(serials or (self.backpack, self.place)))


class Source(StrEnum):
    RECORDED = "recorded"
    CORRECTED = "corrected"
    # For what the recording lacks.
    SUPPLIED = "supplied"
    REFERENCE = "reference"
    ESTIMATED = "estimated"
    UNKNOWN = "unknown"


class UsedPart(Part):
    """What a take was exported with. Values are known by their digests."""

    source: Source
    used: str
    recorded: str


def _each_named_once(table: dict[str, T]) -> dict[str, T]:
    named = set()
    for key in table:
        if key.casefold() in named:
            raise ValueError(Text("{key} is there twice; keep one", key=key))
        named.add(key.casefold())
    return table


def _of_a_wrist_camera(lens: Fisheye) -> Fisheye:
    if not size_of(lens):
        size = " / ".join(map(size_text, WRIST_SIZES))
        advice = Text("its centre is for another picture size; give it in pixels of {size}")
        raise ValueError(advice.format(size=size))
    return lens


Key = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Table = Annotated[dict[Key, T], Field(max_length=1024), AfterValidator(_each_named_once)]


class Corrections(Model):
    """Each table names a device by its serial, or else by its slot or side, in any letter case."""

    latencies_ms: Table[LatencyMs] = Field(default={}, description="By camera")
    lenses: Table[Annotated[Fisheye, AfterValidator(_of_a_wrist_camera)]] = Field(
        default={}, description="By wrist camera, or by the serial of its gripper"
    )
    recipes: Table[TactileRecipe] = Field(default={}, description="By tactile sensor")
    tcp_offsets: Table[TcpOffset] = Field(
        default={},
        description="By gripper. From its tracker to its TCP: [[x, y, z], [qx, qy, qz, qw]]",
    )
    backpack: Identifier | None = Field(
        default=None,
        description="What is named by slot or side is only for the takes of this `device_id`",
    )
    ignore_unmatched: bool = Field(
        default=False, description="It may name devices that no take has, as long as one matches"
    )

    @property
    def named(self) -> list[tuple[Kind, str]]:
        return [(kind, key) for kind in Kind for key in self._table(kind)]

    def keys_for(self, part: Part) -> list[str]:
        """Those that mean this part or its twin."""
        return [key for each in (part, part.twin) if each for key in self._own_keys(each)]

    def _own_keys(self, part: Part) -> list[str]:
        """The most particular first."""
        here = (self.backpack or part.backpack).casefold() == part.backpack.casefold()
        names = [name for name in part.names if here or not name.startswith(BY_SLOT)]
        written = {
            key.casefold(): key
            for key, value in self._table(part.kind).items()
            if part.kind is not Kind.LENS or size_of(value) == part.lens_size
        }
        wanted = map(str.casefold, names + [part.place] * here)
        return [written[name] for name in wanted if name in written]

    def of(self, part: Part) -> Any:
        """Its corrected value, or None."""
        named = (self._own_keys(each) for each in (part, part.twin) if each)
        values = [self._table(part.kind)[keys[0]] for keys in named if keys]
        return mean(values) if values[1:] else next(iter(values), None)

    def changes(self, header: EpisodeHeader, kind: Kind) -> dict[str, Any]:
        """By slot or side, the values that differ from those in this recording."""
        if not self._table(kind):
            return {}
        return {
            part.place: value
            for part, recorded in recorded_parts(header)
            if part.kind is kind and (value := self.of(part)) not in (None, recorded)
        }

    def _table(self, kind: Kind) -> Mapping[str, Any]:
        table: Mapping[str, Any] = getattr(self, kind)
        return table


NO_CORRECTIONS = Corrections()


def recorded_parts(header: EpisodeHeader) -> Iterator[tuple[Part, object]]:
    """Each with the value that the recording has for it, if any."""
    rig, settings = header.rig, header.settings

    def part(kind: Kind, place: str, *names: str) -> Part:
        known = tuple(filter(None, names))
        return Part(kind=kind, place=place, names=known, backpack=header.device_id)

    latencies = recorded_latencies(rig, settings)
    timed = {slot: part(Kind.LATENCY, slot, each.camera) for slot, each in latencies.items()}
    twins = dict(permutations(eyes_in_one_picture(rig, settings), 2))
    for slot, latency in latencies.items():
        twin = timed[twins[slot]] if slot in twins else None
        yield timed[slot].model_copy(update={"twin": twin}), latency.ms
    if settings.robot:
        return
    for slot in TACTILE_SLOTS:
        sensor = rig.cameras.get(slot, CameraRecord())
        yield part(Kind.RECIPE, slot, sensor.serial), sensor.tactile_recipe
    for side, slot in WRIST_SLOTS.items():
        gripper, lens = rig.grippers.get(side), rig.cameras.get(slot, CameraRecord()).own_fisheye
        serial = gripper.serial if gripper else ""
        size, camera = settings.wrist_size, latencies[slot].camera
        # A lens shows by its centre which size it is for, so its key need not say that.
        names = (camera, at_size(serial, size), camera.removesuffix(f"/{size_text(size)}"), serial)
        named = part(Kind.LENS, slot, *dict.fromkeys(names))
        yield named.model_copy(update={"lens_size": size}), lens
        if gripper:
            yield part(Kind.TCP_OFFSET, side.value, serial), gripper.tcp_offset


def digest(value: object) -> str:
    return "" if value is None else hashlib.sha256(to_json(value)).hexdigest()[:12]


def why_stale(
    parts: list[UsedPart] | None, corrections: Corrections, named: Naming = stream_words
) -> str | None:
    """Why a take in a dataset would be exported differently with these, if it would."""
    if parts is None and corrections.named:
        return Text("it does not say which calibration it was exported with")
    for part in parts or ():
        if digest(corrections.of(part)) not in ("", part.used):
            message = Text("{what} of {place} is corrected to another value now")
            return message.format(what=part.kind.text, place=named(part.place))
    return None


def why_uncorrected(
    there: Iterable[UsedPart],
    coming: Iterable[UsedPart],
    corrections: Corrections,
    named: Naming = stream_words,
) -> str | None:
    """Whether takes that are `coming` would bring back a value that a dataset has corrected."""
    wrong = {(part.device, part.recorded) for part in there if part.source is Source.CORRECTED}
    for part in coming if wrong else ():
        if (part.device, part.recorded) in wrong and not corrections.keys_for(part):
            message = Text(
                "{what} of {place} is corrected there, but not now; give the correction again "
                "(--calibration)"
            )
            return message.format(what=part.kind.text, place=named(part.place))
    return None
