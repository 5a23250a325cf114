"""The checks of a take. Each sees its samples as they are written, and judges at the stop.

A new flag is a row in `FlagCode`, and a check here with its row in `CHECKS`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import Discard, DiscardReason, EpisodeHeader, Flag, FlagCode
from umi_daemon.model.latency import recorded_latencies
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.samples import (
    CameraFrame,
    EncoderSample,
    Picture,
    PoseSample,
    RobotStream,
    Sample,
    VectorSample,
    VideoPacket,
)
from umi_daemon.model.slots import TACTILE_SLOTS, TRACKERS, Body, Side
from umi_daemon.recording.quality.cameras import CameraCheck
from umi_daemon.recording.quality.focus import FocusCheck
from umi_daemon.recording.quality.gaps import Gap, Interval, exported_streams, robot_gaps
from umi_daemon.recording.quality.jaws import StopCheck, recorded_travel, zero_flags, zero_gaps
from umi_daemon.recording.quality.jumps import jump_gaps, recentre_gaps
from umi_daemon.recording.quality.poses import BodyCheck
from umi_daemon.recording.quality.rest import Rest
from umi_daemon.recording.quality.spans import Spans, throughout
from umi_daemon.recording.quality.streams import StreamCheck
from umi_daemon.recording.quality.tracking import TrackingCheck
from umi_daemon.recording.topics import encoder_topic, robot_topic

MIN_DURATION_NS = SECOND_NS

Findings = Iterator[Flag | Gap]  # the gaps are those that cut or trim a default export


@dataclass(frozen=True)
class StoppedTake:
    duration_ns: int
    discard: Discard | None
    streams: Mapping[str, StreamCheck]  # by topic, those that had a sample

    def stream(self, topic: str) -> StreamCheck:
        return self.streams.get(topic) or StreamCheck(topic)


class Check(ABC):
    sees: ClassVar[tuple[type[Sample], ...]] = ()  # the kinds of sample that `add` is given

    def __init__(self, header: EpisodeHeader) -> None:
        self.header = header

    def add(self, sample: Any, capture_ns: int) -> None:  # noqa: B027  # optional
        """`capture_ns` counts from the start of the take."""

    @abstractmethod
    def judge(self, take: StoppedTake) -> Findings: ...


class Length(Check):
    def judge(self, take: StoppedTake) -> Findings:
        if problem := self._problem(take):
            yield throughout(FlagCode.EPISODE_TOO_SHORT, "", problem, take.duration_ns)

    def _problem(self, take: StoppedTake) -> str | None:
        if take.duration_ns < MIN_DURATION_NS:
            return f"the take lasted only {take.duration_ns / SECOND_NS:.2f} s"
        if robot := self.header.settings.robot:
            # Rows begin once every stream has, which for a command stream may be late.
            first_ns = max(0, *(take.stream(robot_topic(s)).first_ns or 0 for s in robot.streams))
            frames = max(0, round((take.duration_ns - first_ns) * robot.fps / SECOND_NS))
            if frames < robot.min_episode_frames:
                return f"{frames} frames, and the project asks for {robot.min_episode_frames}"
        return None


class TactileRecipes(Check):
    def judge(self, take: StoppedTake) -> Findings:
        settings, cameras = self.header.settings, self.header.rig.cameras
        if settings.robot or not settings.rectify_tactile:
            return
        for slot in TACTILE_SLOTS:
            if not cameras.get(slot, CameraRecord()).tactile_recipe:
                problem = "no recipe to rectify its pictures with"
                yield throughout(FlagCode.MISSING_TACTILE_RECIPE, slot, problem, take.duration_ns)


class Cameras(Check):
    sees = (CameraFrame, VideoPacket, VectorSample)

    def __init__(self, header: EpisodeHeader) -> None:
        super().__init__(header)
        self._started_ns = header.started_monotonic_ns
        settings, robot = header.settings, header.settings.robot
        self._rest = Rest(len(robot.value_names(RobotStream.QPOS)) if robot else 0, needed=False)
        latencies = recorded_latencies(header.rig, settings)
        self._cameras = {
            slot: CameraCheck(slot, form.fps, self._rest, latencies[slot].shift_ns)
            for slot, form in settings.cameras.items()
        }

    def add(self, sample: Picture | VectorSample, capture_ns: int) -> None:
        arrival_ns = sample.arrival_ns - self._started_ns
        if isinstance(sample, CameraFrame):
            if camera := self._cameras.get(sample.slot):
                camera.add(sample.jpeg, sample.defect, capture_ns, arrival_ns)
        elif isinstance(sample, VideoPacket):
            for slot in self._cameras.keys() & sample.eye_slots:
                self._cameras[slot].add_packet(sample, capture_ns, arrival_ns)
        elif sample.stream is RobotStream.QPOS and self.header.settings.robot:
            self._rest.add(capture_ns, sample.values, sample.places)

    def judge(self, take: StoppedTake) -> Findings:
        for camera in self._cameras.values():
            yield from camera.gaps(take.duration_ns)
            yield from camera.flags(take.duration_ns)


class Focus(Check):
    sees = (CameraFrame,)

    def __init__(self, header: EpisodeHeader) -> None:
        self._lenses = {
            slot: FocusCheck(slot, camera.sharpness_baseline)
            for slot, camera in header.rig.cameras.items()
            if camera.sharpness_baseline and slot in header.settings.cameras
        }

    def add(self, frame: CameraFrame, capture_ns: int) -> None:
        if frame.slot in self._lenses and not frame.defect:
            self._lenses[frame.slot].add(frame.jpeg, capture_ns)

    def judge(self, take: StoppedTake) -> Findings:
        for lens in self._lenses.values():
            yield from lens.flags(take.duration_ns)


class Streams(Check):
    def judge(self, take: StoppedTake) -> Findings:
        for stream in take.streams.values():
            yield from stream.flags()


class Poses(Check):
    sees = (PoseSample,)

    def __init__(self, header: EpisodeHeader) -> None:
        super().__init__(header)
        # The head's pose is part of each row only where its video is.
        head = (Body.HEAD,) if header.settings.capture_mode.eye_slots else ()
        self._exported = (*TRACKERS.values(), *head)
        self._tracking = TrackingCheck(self._exported)
        self._bodies = {body: BodyCheck(body) for body in Body}

    def add(self, sample: PoseSample, capture_ns: int) -> None:
        self._tracking.add(sample, capture_ns)
        self._bodies[sample.body].add(sample, capture_ns)

    def judge(self, take: StoppedTake) -> Findings:
        if self.header.settings.robot:
            return
        for check in self._bodies.values():
            check.settle()
        duration_ns = take.duration_ns
        yield from (mostly_lost := list(self._tracking.flags(duration_ns)))
        for body in self._exported:
            check = self._bodies[body]
            yield from check.gaps(duration_ns) + jump_gaps(body, check.jumps)
            yield from check.flags(duration_ns)
            if not mostly_lost:
                yield from check.gap_flags(duration_ns)
        recentred = take.discard is not None and take.discard.reason is DiscardReason.RECENTRED
        suspects = self._bodies[Body.HEAD].abrupt_steps if recentred else ()
        jumps = {body: check.jumps for body, check in self._bodies.items()}
        if moved := recentre_gaps(jumps, suspects, duration_ns):
            yield from moved
            yield Spans.of(moved, duration_ns).flag(FlagCode.POSE_JUMP, "headset", "recentred")


class Jaws(Check):
    sees = (EncoderSample,)

    def __init__(self, header: EpisodeHeader) -> None:
        hands = () if header.settings.robot else Side
        self._stops = {side: StopCheck(recorded_travel(header.rig, side)) for side in hands}

    def add(self, sample: EncoderSample, capture_ns: int) -> None:
        if sample.ok and sample.side in self._stops:
            self._stops[sample.side].add(sample.angle_rad)

    def judge(self, take: StoppedTake) -> Findings:
        duration_ns = take.duration_ns
        for side, stops in self._stops.items():
            encoder = take.stream(encoder_topic(side))
            transit_ns = min(encoder.transit_ns, duration_ns - (encoder.last_ns or 0))
            gaps = encoder.coverage.gaps(
                CutReason.OPENING_GAP, side, Interval(0, duration_ns), transit_ns=transit_ns
            )
            yield from gaps + zero_gaps(side, stops.overruns)
            yield from encoder.gap_flags(gaps, duration_ns)
            yield from zero_flags(side, stops.overruns, duration_ns)


class RobotStreams(Check):
    def judge(self, take: StoppedTake) -> Findings:
        if not (robot := self.header.settings.robot):
            return
        checks = {stream: take.stream(robot_topic(stream)) for stream in robot.streams}
        heard = {
            stream: {places: (part.coverage, part.cadence) for places, part in check.parts.items()}
            for stream, check in checks.items()
        }
        gaps = robot_gaps(robot, heard, take.duration_ns)
        needed = exported_streams(robot, robot.action_source, unpublished=())
        for stream, check in checks.items():
            if check.written:
                own = [gap for gap in gaps if gap.stream == stream]
                yield from check.gap_flags(own, take.duration_ns)
            elif stream in needed:
                code, problem = FlagCode.MISSING_CONFIGURED_COLUMN, "declared, but never published"
                yield throughout(code, stream, problem, take.duration_ns)
        unpublished = [
            stream
            for stream, check in checks.items()
            if not check.count.gives_all(len(robot.value_names(stream)))
        ]
        exported = exported_streams(robot, robot.action_source, unpublished)
        yield from (gap for gap in gaps if gap.stream in exported)


CHECKS: tuple[type[Check], ...] = (
    Length,
    TactileRecipes,
    Cameras,
    Focus,
    Streams,
    Poses,
    Jaws,
    RobotStreams,
)
