"""The robot's streams, as its program or a bridge sends them: whole, or in parts.

Two programs are never mixed. A part belongs to the program that sends it until it falls silent,
and once it is in a take until the take is over.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import ConfigDict, Field

from umi_daemon.devices.clock import DeviceClock
from umi_daemon.devices.rates import RateMeter
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS, Model
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.names import stream_words
from umi_daemon.model.robot_limits import MAX_VECTOR_VALUES
from umi_daemon.model.samples import (
    MAX_VECTOR_PARTS,
    RobotStream,
    Sink,
    VectorSample,
)
from umi_daemon.model.settings import RobotSchema
from umi_daemon.model.status import StreamStatus
from umi_daemon.model.text import Text
from umi_daemon.recording.parts import Places
from umi_daemon.recording.quality.gaps import LARGEST_VALUE, longest_bridge_ns

CLIENT = ""  # the sender of whatever no bridge brings
CLIENT_WAIT_NS = 60 * MILLISECOND_NS  # it sends every 25 ms
NEW_CLOCK_AFTER_NS = 3 * SECOND_NS  # after such a silence, another program may be publishing
MAX_AGE_NS = 3600 * SECOND_NS
VECTORS_AT_A_TIME = 200  # between which the loop runs
TAKEN = Text(
    "Another program already sends {what}, so a second one is not recorded. Stop one of them."
)
TAKEN_FOR_TAKE = Text(
    "The open take has {what} from another program, and cannot change over. "
    "Stop the take, and leave one program running."
)
TOO_MANY_PARTS = Text(
    "Over {most} different sets of joints make up {what}. Name the same ones in each message."
)


class Vector(Model):
    """Values that are not finite, or too few or too many, are recorded and flagged."""

    model_config = ConfigDict(allow_inf_nan=True)

    stream: RobotStream
    values: Annotated[tuple[float, ...], Field(max_length=MAX_VECTOR_VALUES)]
    stamp_ns: Annotated[
        int, Field(ge=0, lt=2**63, description="On any clock that runs in real time; 0 for none")
    ] = 0
    age_ns: Annotated[
        int, Field(ge=0, le=MAX_AGE_NS, description="How long it waited for its batch to be sent")
    ] = 0


@dataclass
class _Part:
    sender: str
    newest: VectorSample
    rate: RateMeter = field(default_factory=RateMeter)

    def overlaps(self, places: Places) -> bool:
        own = self.newest.places
        return not (own and places and set(own).isdisjoint(places))


def has_lapsed(arrival_ns: int, fresh_ns: int, started_ns: int | None, now_ns: int) -> bool:
    """Whether a part or a camera is free for another program. One that died before a take is."""
    return now_ns - arrival_ns > fresh_ns and (started_ns is None or arrival_ns < started_ns)


class Robot:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._parts: dict[RobotStream, dict[Places, _Part]] = {s: {} for s in RobotStream}
        self._counts = dict.fromkeys(RobotStream, 0)
        self._clocks: dict[RobotStream, tuple[DeviceClock, int]] = {}  # the client's, and last use
        self._losses: dict[RobotStream, tuple[int, str]] = {}  # the last: when, and why
        self._names: dict[RobotStream, list[str]] = {stream: [] for stream in RobotStream}
        self._fresh_ns = SECOND_NS
        self._held_ns = 0  # how long a command from before a take may stand for its first row
        self._started_ns: int | None = None  # of the open take

    def declare(self, robot: RobotSchema) -> None:
        """What a bridge routed for another declaration means nothing in this one."""
        self._names = {stream: robot.value_names(stream) for stream in RobotStream}
        self._fresh_ns = round(robot.longest_silence_s * SECOND_NS)
        self._held_ns = longest_bridge_ns(SECOND_NS / robot.fps)
        self._forget(lambda part: part.sender != CLIENT or part.newest.stream.is_command)
        self._losses.clear()

    def begin_take(self, started_ns: int) -> None:
        self._forget(lambda part: self._has_lapsed(part, started_ns))
        self._started_ns = started_ns

    def end_take(self) -> None:
        """A script's commands may end with its take, and must not decide on the next one."""
        self._started_ns = None
        self._forget(lambda part: part.sender == CLIENT and part.newest.stream.is_command)

    def release(self, sender: str) -> None:
        self._forget(lambda part: part.sender == sender)

    def receive(self, vectors: Iterable[Vector], arrival_ns: int) -> ConflictError | None:
        """The client's. Returns the refusal of those whose stream a bridge feeds."""
        refusal = None
        for vector in vectors:
            stream, published_ns = vector.stream, arrival_ns - vector.age_ns
            if error := self.refusal(CLIENT, stream, (), arrival_ns):
                refusal = error
                continue
            clock, used_ns = self._clocks.get(stream, (None, 0))
            if not clock or published_ns - used_ns > NEW_CLOCK_AFTER_NS:
                clock = DeviceClock()
            self._clocks[stream] = (clock, arrival_ns)
            capture_ns = clock.to_host(vector.stamp_ns, published_ns)
            self.add(CLIENT, stream, (), vector.values, capture_ns, arrival_ns, vector.stamp_ns)
        return refusal

    def refusal(
        self, sender: str, stream: RobotStream, places: Places, now_ns: int
    ) -> ConflictError | None:
        """Why the sender may not add this part. If it may, silent parts make room for it."""
        parts = self._parts[stream]
        if places in parts and parts[places].sender == sender:
            return None
        self._forget(lambda part: part.newest.stream is stream and self._has_lapsed(part, now_ns))
        if any(part.sender != sender and part.overlaps(places) for part in parts.values()):
            return ConflictError("stream_taken", self.why_taken(stream_words(stream)))
        if len(parts) >= MAX_VECTOR_PARTS:
            message = TOO_MANY_PARTS.format(what=stream_words(stream), most=MAX_VECTOR_PARTS)
            return ConflictError("too_many_parts", message)
        return None

    def why_taken(self, what: str) -> Text:
        return (TAKEN if self._started_ns is None else TAKEN_FOR_TAKE).format(what=what)

    def add(
        self,
        sender: str,
        stream: RobotStream,
        places: Places,
        values: tuple[float, ...],
        capture_ns: int,
        arrival_ns: int,
        stamp_ns: int,
    ) -> None:
        """A vector for which there is no `refusal`, dated on our clock."""
        sample = VectorSample(
            stream=stream,
            values=values,
            places=places,
            capture_ns=capture_ns,
            arrival_ns=arrival_ns,
            device_ns=stamp_ns,
            sequence=self._counts[stream],
        )
        self._counts[stream] += 1
        if not (part := self._parts[stream].get(places)):
            part = self._parts[stream][places] = _Part(sender, sample)
        last, part.newest = part.newest, sample
        part.rate.tick(arrival_ns)
        # The client dates its vectors one by one, too roughly to leave any of them out.
        if sender != CLIENT and self._started_ns is not None:
            if capture_ns < self._started_ns:
                return
            is_held = stream.is_command and capture_ns - last.capture_ns <= self._held_ns
            if is_held and last.capture_ns < self._started_ns:
                self._sink(last)
        self._sink(sample)

    def note_loss(self, sender: str, stream: RobotStream, problem: str, now_ns: int) -> bool:
        """Says whether it is the stream's loss, and not that of a program which is left out."""
        parts = self._parts[stream].values()
        senders = {part.sender for part in parts if not self._has_lapsed(part, now_ns)}
        if counts := sender in senders or not senders:
            self._losses[stream] = (now_ns, problem)
        return counts

    def sent_by(self, sender: str) -> list[VectorSample]:
        """The newest of each of its parts."""
        parts = (part for parts in self._parts.values() for part in parts.values())
        return [part.newest for part in parts if part.sender == sender]

    def awaits_client(self, stopped_ns: int, now_ns: int) -> bool:
        """Whether a client that is publishing may still hold vectors from before the stop."""
        return now_ns - stopped_ns < CLIENT_WAIT_NS and any(
            stopped_ns - CLIENT_WAIT_NS < sample.capture_ns < stopped_ns
            for sample in self.sent_by(CLIENT)
        )

    def newest(self, now_ns: int) -> dict[RobotStream, list[float]]:
        """Each live stream's whole vector, with NaN where a part is silent or misshapen."""
        vectors = {}
        for stream in RobotStream:
            if fresh := [part.newest for part in self._fresh(stream, now_ns)]:
                whole = dict.fromkeys(range(len(self._names[stream])), math.nan)
                for sample in sorted(fresh, key=lambda sample: sample.capture_ns):
                    if self._fits(sample):
                        whole.update(zip(sample.places or whole, sample.values, strict=True))
                vectors[stream] = list(whole.values())
        return vectors

    def status(self, now_ns: int) -> dict[RobotStream, StreamStatus]:
        return {
            stream: self._status(stream, now_ns)
            for stream, parts in self._parts.items()
            if parts or stream in self._losses
        }

    def _status(self, stream: RobotStream, now_ns: int) -> StreamStatus:
        """Silence counts from the capture, so stamps that fall behind real time show as one."""
        names, parts = self._names[stream], self._fresh(stream, now_ns)
        lost_ns, problem = self._losses.get(stream, (0, ""))
        problem = problem if now_ns - lost_ns <= 2 * self._fresh_ns else ""
        if not (parts := parts or list(self._parts[stream].values())):
            return StreamStatus(hz=0, silent_s=None, width=0, problem=problem)
        samples = [part.newest for part in parts]
        covered = {place for each in samples for place in each.places or range(len(names))}
        misfit = next((each for each in samples if not self._fits(each)), None)
        return StreamStatus(
            hz=min(part.rate.hz(now_ns) for part in parts),
            silent_s=(now_ns - max(each.capture_ns for each in samples)) / SECOND_NS,
            width=len(misfit.values if misfit else names),
            part=[names[place] for place in misfit.places] if misfit else [],
            missing=[name for place, name in enumerate(names) if place not in covered],
            not_finite=[name for each in samples for name in self._not_finite(each)],
            problem=problem,
        )

    def _fits(self, sample: VectorSample) -> bool:
        return len(sample.values) == len(sample.places or self._names[sample.stream])

    def _not_finite(self, sample: VectorSample) -> Iterator[str]:
        names = self._names[sample.stream]
        for place, value in zip(sample.places or range(len(names)), sample.values, strict=False):
            if not abs(value) <= LARGEST_VALUE:
                yield names[place]

    def _fresh(self, stream: RobotStream, now_ns: int) -> list[_Part]:
        parts = self._parts[stream].values()
        return [part for part in parts if now_ns - part.newest.capture_ns <= self._fresh_ns]

    def _has_lapsed(self, part: _Part, now_ns: int) -> bool:
        return has_lapsed(part.newest.arrival_ns, self._fresh_ns, self._started_ns, now_ns)

    def _forget(self, unwanted: Callable[[_Part], bool]) -> None:
        for parts in self._parts.values():
            for places in [places for places, part in parts.items() if unwanted(part)]:
                del parts[places]
