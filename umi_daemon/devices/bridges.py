"""The bridges that feed a robot's vectors and pictures, each in batches and on a clock of its own.

Like a stream's part, a camera belongs to one bridge until it falls silent between takes.
"""

import asyncio
import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from umi_daemon.devices.bridge_batches import (
    Batch,
    BatchAnswer,
    BatchLoss,
    BatchPicture,
    BatchVector,
)
from umi_daemon.devices.bridge_clock import BridgeClock
from umi_daemon.devices.cameras.hub import Cameras
from umi_daemon.devices.robot import VECTORS_AT_A_TIME, Robot, has_lapsed
from umi_daemon.model.base import SECOND_NS, batches
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError, invalid_request
from umi_daemon.model.samples import Sink
from umi_daemon.model.settings import RobotSchema
from umi_daemon.model.status import BridgeStatus
from umi_daemon.model.text import Text
from umi_daemon.recording.quality.gaps import LONGEST_TRANSIT_NS
from umi_daemon.recording.topics import Loss, camera_topic, robot_topic

MAX_BRIDGES = 16
CONNECTED_NS = 2 * SECOND_NS  # a bridge sends every 20 ms, also when it has heard nothing
PROBLEM_SHOWN_NS = 5 * SECOND_NS
# A stop waits this long for a bridge that is silent, and for one that is sending its backlog.
SILENT_WAIT_NS = 2 * SECOND_NS
LONGEST_WAIT_NS = 5 * SECOND_NS
CHECK_S = 0.005

NO_BRIDGE = Text("no bridge is connected; run `umi bridge {transport}` on the robot's computer")
NOT_HEARD = Text("the bridge hears no picture of it; check its topic with the bridge's --listen")
BRIDGE_GONE = Text("its bridge is gone; stop the take, and start the bridge again")
NOT_BRIDGED = Text("The project takes no pictures of {camera} from a bridge.")
UNFINISHED = "the bridge was gone or behind when the take stopped"

log = logging.getLogger(__name__)


@dataclass
class _Bridge:
    id: str
    transport: str
    address: str
    clock: BridgeClock
    heard_ns: int
    number: int = -1
    complete_until_ns: int = 0  # on our clock
    has_left: bool = False
    lost: int = 0
    problem: str = ""
    problem_ns: int = 0

    def note(self, problem: str) -> None:
        """Only the first of a run of problems is logged."""
        if not self.problem_at(self.heard_ns):
            log.warning("The %s bridge at %s: %r", self.transport, self.address, str(problem))
        self.problem, self.problem_ns = problem, self.heard_ns

    def problem_at(self, now_ns: int) -> str:
        return self.problem if now_ns - self.problem_ns < PROBLEM_SHOWN_NS else ""

    def is_connected(self, now_ns: int) -> bool:
        return not self.has_left and now_ns - self.heard_ns < CONNECTED_NS


@dataclass(frozen=True)
class _Picture:
    """A camera's newest."""

    sender: str
    capture_ns: int
    arrival_ns: int


class Bridges:
    def __init__(self, robot: Robot, cameras: Cameras, sink: Sink, clock: Clock) -> None:
        self._robot, self._cameras, self._sink, self._clock = robot, cameras, sink, clock
        self._bridges: dict[str, _Bridge] = {}
        self._pictures: dict[str, _Picture] = {}  # by camera
        self._camera_losses: dict[str, tuple[int, str]] = {}  # the last: when, and why
        self._project_id: str | None = None
        self._project_name = self._revision = ""
        self.schema: RobotSchema | None = None  # of the selected project
        self._started_ns: int | None = None  # of the open take
        cameras.why_not_bridged = self._why_no_picture

    def declare(self, project_id: str | None, name: str, schema: RobotSchema | None) -> None:
        """The selected project, which bridges follow if it is a robot's."""
        project_id, self._project_name = (project_id, name) if schema else (None, "")
        if (project_id, schema) == (self._project_id, self.schema):
            return
        self._project_id, self.schema, self._revision = project_id, schema, ""
        self._pictures.clear()
        self._camera_losses.clear()
        self._cameras.forget_bridged()
        if schema:
            self._revision = hashlib.sha256(schema.model_dump_json().encode()).hexdigest()[:16]
            self._robot.declare(schema)

    async def receive(
        self, batch: Batch, jpegs: Sequence[bytes], address: str, began_ns: int
    ) -> BatchAnswer:
        """`began_ns` is when its first bytes came, so that its size does not count as delay."""
        bridge = self._bridges.get(batch.bridge) or self._admit(batch, address, began_ns)
        bridge.heard_ns, problem = self._clock.now_ns(), None
        if batch.number > bridge.number:
            if self._is_current(batch):
                self._check_places(batch.vectors)
            bridge.number = batch.number
            bridge.clock.observe(batch.sent_ns, began_ns)
            problem = await self._take(bridge, batch, jpegs)
            bridge.complete_until_ns = bridge.clock.to_ours(batch.complete_until_ns)
            bridge.has_left = batch.leaving
            if bridge.has_left and self._started_ns is None:
                self._release(bridge)
        if problem:
            bridge.note(problem)
        taken = self._is_current(batch)
        return BatchAnswer(
            project_id=self._project_id,
            project_name=self._project_name,
            revision=self._revision,
            taken=taken,
            robot=None if taken else self.schema,
            problem=problem or "",
        )

    def status(self, now_ns: int) -> list[BridgeStatus]:
        return [
            BridgeStatus(
                transport=each.transport,
                address=each.address,
                lost=each.lost,
                problem=each.problem_at(now_ns),
            )
            for each in self._bridges.values()
            if each.is_connected(now_ns)
        ]

    def transport_of_vectors(self) -> str:
        """Empty unless a bridge is sending some of them."""
        now_ns = self._clock.now_ns()
        connected = (each for each in self._bridges.values() if each.is_connected(now_ns))
        return next((each.transport for each in connected if self._robot.sent_by(each.id)), "")

    @property
    def feed_a_take(self) -> bool:
        return self._started_ns is not None and any(map(self._newest_of, self._bridges.values()))

    def begin_take(self, started_ns: int) -> None:
        self._pictures = {c: p for c, p in self._pictures.items() if self._owner(c, started_ns)}
        self._started_ns = started_ns
        self._robot.begin_take(started_ns)

    async def catch_up(self, stopped_ns: int) -> None:
        """Waits for what was captured before the stop, and reports as lost what does not come."""
        while self._awaits(stopped_ns, self._clock.now_ns()):
            await asyncio.sleep(CHECK_S)
        for bridge in self._bridges.values():
            if (since_ns := bridge.complete_until_ns) < stopped_ns:
                for topic in dict(self._newest_of(bridge)):
                    self._lose(topic, 0, since_ns, stopped_ns, UNFINISHED)

    def end_take(self) -> None:
        self._started_ns = None
        self._robot.end_take()
        for bridge in self._bridges.values():
            if bridge.has_left:
                self._release(bridge)

    def _release(self, bridge: _Bridge) -> None:
        """So that no take starts on what it left behind, and its successor need not wait."""
        self._robot.release(bridge.id)
        for camera in self._pictures_of(bridge):
            del self._pictures[camera]
            if feed := self._cameras.bridged(camera):
                feed.fail(self._why_no_picture(camera), self._clock.now_ns())

    def _awaits(self, stopped_ns: int, now_ns: int) -> bool:
        def is_behind(bridge: _Bridge) -> bool:
            """What it has not heard yet may still be on its way from a camera."""
            captured_ns = [capture_ns for _, capture_ns in self._newest_of(bridge)]
            transit_ns = LONGEST_TRANSIT_NS if any(ns < stopped_ns for ns in captured_ns) else 0
            return (
                bool(captured_ns)
                and not bridge.has_left
                and bridge.complete_until_ns < stopped_ns + transit_ns
                and now_ns - max(bridge.heard_ns, stopped_ns) < SILENT_WAIT_NS
            )

        return now_ns - stopped_ns < LONGEST_WAIT_NS and (
            self._robot.awaits_client(stopped_ns, now_ns)
            or any(map(is_behind, self._bridges.values()))
        )

    def _newest_of(self, bridge: _Bridge) -> list[tuple[str, int]]:
        """The topic and the last capture time of each part and camera that it feeds."""
        vectors, pictures = self._robot.sent_by(bridge.id), self._pictures_of(bridge).items()
        return [
            *((robot_topic(each.stream), each.capture_ns) for each in vectors),
            *((camera_topic(camera), each.capture_ns) for camera, each in pictures),
        ]

    def _pictures_of(self, bridge: _Bridge) -> dict[str, _Picture]:
        return {camera: each for camera, each in self._pictures.items() if each.sender == bridge.id}

    def _admit(self, batch: Batch, address: str, began_ns: int) -> _Bridge:
        if len(self._bridges) >= MAX_BRIDGES:
            idle = [
                each
                for each in self._bridges.values()
                if not each.is_connected(began_ns)
                and (self._started_ns is None or not self._newest_of(each))
            ]
            if not idle:
                message = Text("{most} bridges are connected already. Stop one.", most=MAX_BRIDGES)
                raise ConflictError("too_many_bridges", message)
            del self._bridges[min(idle, key=lambda each: each.heard_ns).id]
        log.info("A %s bridge connected from %s", batch.transport, address)
        clock = BridgeClock(batch.sent_ns, began_ns)
        bridge = _Bridge(batch.bridge, batch.transport, address, clock, began_ns)
        return self._bridges.setdefault(bridge.id, bridge)

    def _is_current(self, batch: Batch) -> bool:
        routed_for = (batch.project_id, batch.revision)
        return self.schema is not None and routed_for == (self._project_id, self._revision)

    def _check_places(self, vectors: Sequence[BatchVector]) -> None:
        assert self.schema
        for stream, places in {(each.stream, each.places) for each in vectors if each.places}:
            width = len(self.schema.value_names(stream))
            if max(places) >= width or len(set(places)) < len(places):
                raise invalid_request(f"places: those of {stream} must differ and be under {width}")

    async def _take(self, bridge: _Bridge, batch: Batch, jpegs: Sequence[bytes]) -> str | None:
        """Returns why something was left out."""
        problems = []
        for index, vectors in enumerate(batches(batch.vectors, VECTORS_AT_A_TIME)):
            if index:
                await asyncio.sleep(0)  # for the cameras
            if self._is_current(batch):
                problems += [self._take_vector(bridge, vector) for vector in vectors]
        if self._is_current(batch):
            for picture, jpeg in zip(batch.pictures, jpegs, strict=True):
                problems.append(self._take_picture(bridge, picture, jpeg))
            for loss in batch.losses:
                self._take_loss(bridge, loss)
        return next(filter(None, problems), None)

    def _take_vector(self, bridge: _Bridge, vector: BatchVector) -> str | None:
        stream, places, now_ns = vector.stream, vector.places or (), bridge.heard_ns
        if refusal := self._robot.refusal(bridge.id, stream, places, now_ns):
            if refusal.code == "too_many_parts":  # a second program's vectors are no loss
                at_ns = bridge.clock.to_ours(vector.capture_ns)
                self._lose(robot_topic(stream), 1, at_ns, at_ns, refusal.message)
            return refusal.message
        capture_ns = bridge.clock.date((stream, places), vector.capture_ns)
        self._robot.add(
            bridge.id, stream, places, vector.values, capture_ns, now_ns, vector.stamp_ns
        )
        return None

    def _take_picture(self, bridge: _Bridge, picture: BatchPicture, jpeg: bytes) -> str | None:
        camera, now_ns = picture.camera, bridge.heard_ns
        if not (feed := self._cameras.bridged(camera)):
            return NOT_BRIDGED.format(camera=camera)
        if self._owner(camera, now_ns) not in (None, bridge.id):
            return self._robot.why_taken(camera)
        capture_ns = bridge.clock.date(camera, picture.capture_ns)
        self._pictures[camera] = _Picture(bridge.id, capture_ns, now_ns)
        if self._started_ns is None or capture_ns >= self._started_ns:
            feed.deliver(
                jpeg,
                capture_ns=capture_ns,
                arrival_ns=now_ns,
                device_ns=picture.stamp_ns,
                sequence=None,  # a hole in the bridge's numbers would count a loss a second time
            )
        return None

    def _take_loss(self, bridge: _Bridge, loss: BatchLoss) -> None:
        camera, now_ns = loss.camera or "", bridge.heard_ns
        bridge.lost += loss.count
        bridge.note(loss.problem)
        if loss.stream and self._robot.note_loss(bridge.id, loss.stream, loss.problem, now_ns):
            topic = robot_topic(loss.stream)
        elif self._cameras.bridged(camera) and self._owner(camera, now_ns) in (None, bridge.id):
            topic = camera_topic(camera)
            self._camera_losses[camera] = (now_ns, loss.problem)
        else:
            return
        from_ns, to_ns = bridge.clock.to_ours(loss.from_ns), bridge.clock.to_ours(loss.to_ns)
        self._lose(topic, loss.count, from_ns, to_ns, loss.problem)

    def _lose(self, topic: str, count: int, from_ns: int, to_ns: int, problem: str) -> None:
        self._sink(
            Loss(
                capture_ns=from_ns,
                arrival_ns=self._clock.now_ns(),
                topic=topic,
                count=count,
                duration_ns=max(to_ns - from_ns, 0),
                problem=problem,
            )
        )

    def _owner(self, camera: str, now_ns: int) -> str | None:
        newest, feed = self._pictures.get(camera), self._cameras.bridged(camera)
        if not (newest and feed):
            return None
        lapsed = has_lapsed(newest.arrival_ns, feed.fresh_ns, self._started_ns, now_ns)
        return None if lapsed else newest.sender

    def _why_no_picture(self, camera: str) -> str:
        now_ns = self._clock.now_ns()
        owner = self._bridges.get(self._owner(camera, now_ns) or "")
        if owner and not owner.is_connected(now_ns):
            return BRIDGE_GONE
        if not self.status(now_ns):
            return NO_BRIDGE.format(transport=bridge_transport(self.schema))
        lost_ns, problem = self._camera_losses.get(camera, (0, ""))
        return problem if problem and now_ns - lost_ns < PROBLEM_SHOWN_NS else NOT_HEARD


def bridge_transport(robot: RobotSchema | None) -> str:
    """What follows `umi bridge` in the command that feeds this robot."""
    return robot.topics.transport if robot and robot.topics else "zmq|ros1|ros2"
