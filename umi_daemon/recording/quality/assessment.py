"""The result of a take, kept up as its samples are written so that it is ready at the stop."""

from collections.abc import Iterable, Iterator, Mapping

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import (
    Discard,
    DiscardReason,
    EpisodeHeader,
    EpisodeResult,
    Flag,
    FlagCode,
)
from umi_daemon.model.latency import recorded_latencies
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.samples import (
    CameraFrame,
    EncoderSample,
    PoseSample,
    RobotStream,
    Sample,
    VectorSample,
    VideoPacket,
)
from umi_daemon.model.settings import ActionSource, RobotSchema
from umi_daemon.model.slots import TACTILE_SLOTS, TRACKERS, Body, Side
from umi_daemon.recording.quality.cameras import CameraCheck
from umi_daemon.recording.quality.focus import FocusCheck
from umi_daemon.recording.quality.gaps import (
    Gap,
    Interval,
    exported_streams,
    long_enough,
    robot_gaps,
    sound_rows,
    touching,
)
from umi_daemon.recording.quality.jaws import ZeroCheck, zero_gaps
from umi_daemon.recording.quality.jumps import jump_gaps, recentre_gaps
from umi_daemon.recording.quality.motion import TrackingCheck
from umi_daemon.recording.quality.poses import BodyCheck
from umi_daemon.recording.quality.rest import Rest
from umi_daemon.recording.quality.spans import Spans, throughout
from umi_daemon.recording.quality.streams import StreamCheck
from umi_daemon.recording.topics import Loss, encoder_topic, robot_topic
from umi_daemon.recording.writer import Entry

MIN_DURATION_NS = SECOND_NS
FARTHEST_NS = 1 << 60


class Assessment:
    def __init__(self, header: EpisodeHeader) -> None:
        settings, robot = header.settings, header.settings.robot
        self.written = 0
        self._header = header
        self._start_ns = header.started_monotonic_ns
        self._verdict: tuple[list[Flag], float] | None = None
        self._streams: dict[str, StreamCheck] = {}
        self._widths = (
            {robot_topic(stream): len(robot.value_names(stream)) for stream in robot.streams}
            if robot
            else {}
        )
        self._rest = Rest(self._widths.get(robot_topic(RobotStream.QPOS), 0), needed=False)
        latencies = recorded_latencies(header.rig, settings)
        self._cameras = {
            slot: CameraCheck(slot, form.fps, self._rest, latencies[slot].shift_ns)
            for slot, form in settings.cameras.items()
        }
        self._focus = {
            slot: FocusCheck(slot, camera.sharpness_baseline)
            for slot, camera in header.rig.cameras.items()
            if camera.sharpness_baseline
        }
        self._zeros = {side: ZeroCheck(side) for side in Side}
        self._bodies = {} if robot else {body: BodyCheck(body) for body in Body}
        # The head's pose is part of each row only where its video is.
        head = (Body.HEAD,) if settings.capture_mode.eye_slots else ()
        self._exported_bodies = () if robot else (*TRACKERS.values(), *head)
        self._tracking = TrackingCheck(self._exported_bodies)

    def add(self, entries: Iterable[Entry]) -> None:
        for sample, topic, _, _ in entries:
            # Stamps come from devices and users' programs, and an absurd one must overflow nothing.
            capture_ns = min(max(sample.capture_ns - self._start_ns, -FARTHEST_NS), FARTHEST_NS)
            if isinstance(sample, Loss):
                end_ns = capture_ns + sample.duration_ns
                self._stream(sample.topic).lose(sample.count, capture_ns, end_ns)
            else:
                self.written += 1
                self._stream(topic).add(sample, capture_ns)
                self._check(sample, capture_ns)

    def write_off(self, received: Mapping[str, int], stopped_ns: int) -> list[Loss]:
        """Counts as lost what was received and is not in the books, and returns those losses."""
        losses = []
        for topic, count in received.items():
            stream = self._stream(topic)
            if missing := count - stream.written - stream.lost:
                since_ns = min(self._start_ns + (stream.last_ns or 0), stopped_ns)
                losses.append(
                    Loss(
                        capture_ns=since_ns,
                        arrival_ns=stopped_ns,
                        topic=topic,
                        count=missing,
                        duration_ns=stopped_ns - since_ns,
                    )
                )
        self.add(map(Entry.of, losses))
        return losses

    def result(
        self, stopped_ns: int, discard: Discard | None = None, score: float | None = None
    ) -> EpisodeResult:
        """The first call ends the checks."""
        duration_ns = max(stopped_ns - self._start_ns, 0)
        self._verdict = self._verdict or self._judge(max(duration_ns, 1), discard)
        flags, used_s = self._verdict
        return EpisodeResult(
            duration_s=duration_ns / SECOND_NS,
            discard=discard,
            counts={topic: stream.count for topic, stream in sorted(self._streams.items())},
            flags=flags,
            score=score,
            used_s=min(used_s, duration_ns / SECOND_NS),
        )

    def _stream(self, topic: str) -> StreamCheck:
        if topic not in self._streams:
            self._streams[topic] = StreamCheck(topic, self._widths.get(topic))
        return self._streams[topic]

    def _check(self, sample: Sample, capture_ns: int) -> None:
        arrival_ns = sample.arrival_ns - self._start_ns
        match sample:
            case CameraFrame(slot=slot) if slot in self._cameras:
                self._cameras[slot].add(sample.jpeg, sample.defect, capture_ns, arrival_ns)
                if slot in self._focus and not sample.defect:
                    self._focus[slot].add(sample.jpeg, capture_ns)
            case PoseSample(body=body):
                self._tracking.add(sample, capture_ns)
                if body in self._bodies:
                    self._bodies[body].add(sample, capture_ns)
            case EncoderSample(side=side, ok=True):
                self._zeros[side].add(sample.angle_rad)
            case VectorSample(stream=RobotStream.QPOS) if self._widths:
                self._rest.add(capture_ns, sample.values)
            case VideoPacket():
                for slot in self._cameras.keys() & sample.eye_slots:
                    self._cameras[slot].add_packet(sample, capture_ns, arrival_ns)

    def _judge(self, duration_ns: int, discard: Discard | None) -> tuple[list[Flag], float]:
        """The flags, and the seconds that a default export will use."""
        for check in self._bodies.values():
            check.settle()
        gaps = [gap for check in self._cameras.values() for gap in check.gaps(duration_ns)]
        if robot := self._header.settings.robot:
            found, more = self._judge_robot(robot, duration_ns)
        else:
            found, more = self._judge_hands(duration_ns, discard)
        flags = [*self._other_flags(duration_ns), *found]
        flags.sort(key=lambda flag: list(FlagCode).index(flag.code))
        return flags, self._used_s(gaps + more, duration_ns)

    def _judge_hands(
        self, duration_ns: int, discard: Discard | None
    ) -> tuple[list[Flag], list[Gap]]:
        flags, gaps = list(self._tracking.flags(duration_ns)), []
        mostly_tracked = not flags
        for body in self._exported_bodies:
            check = self._bodies[body]
            gaps += check.gaps(duration_ns) + jump_gaps(body, check.jumps)
            flags += check.flags(duration_ns)
            flags += check.gap_flags(duration_ns) if mostly_tracked else ()
        for side in Side:
            jaws = self._peek(encoder_topic(side))
            transit_ns = min(jaws.transit_ns, duration_ns - (jaws.last_ns or 0))
            holes = jaws.coverage.gaps(
                CutReason.OPENING_GAP, side, Interval(0, duration_ns), transit_ns=transit_ns
            )
            flags += jaws.gap_flags(holes, duration_ns)
            gaps += holes + zero_gaps(side, self._zeros[side].low_readings)
        recentred = discard is not None and discard.reason is DiscardReason.RECENTRED
        suspects = self._bodies[Body.HEAD].abrupt_steps if recentred else ()
        jumps = {body: check.jumps for body, check in self._bodies.items()}
        if moved := recentre_gaps(jumps, suspects, duration_ns):
            spans = Spans.of(moved, duration_ns)
            flags.append(spans.flag(FlagCode.POSE_JUMP, "headset", "recentred"))
        return flags, gaps + moved

    def _judge_robot(self, robot: RobotSchema, duration_ns: int) -> tuple[list[Flag], list[Gap]]:
        checks = {stream: self._peek(robot_topic(stream)) for stream in robot.streams}
        heard = {stream: (check.coverage, check.cadence) for stream, check in checks.items()}
        flags: list[Flag] = []
        gaps = robot_gaps(robot, heard, duration_ns)
        for stream, check in checks.items():
            if check.written:
                flags += check.gap_flags((g for g in gaps if g.stream == stream), duration_ns)
            else:
                code, problem = FlagCode.MISSING_CONFIGURED_COLUMN, "declared, but never published"
                flags.append(throughout(code, stream, problem, duration_ns))
        unpublished = [stream for stream, check in checks.items() if check.coverage.last_ns is None]
        exported = exported_streams(robot, robot.action_source, unpublished)
        return flags, [gap for gap in gaps if gap.stream in exported]

    def _used_s(self, gaps: list[Gap], duration_ns: int) -> float:
        """Within a row or two for each cut, since the rows' exact times are not known yet."""
        fps, robot = self._header.settings.fps, self._header.settings.robot
        if not any(gap.cuts for gap in touching(gaps, Interval(0, duration_ns))):
            return duration_ns / SECOND_NS
        commanded = robot is not None and robot.action_source is ActionSource.COMMAND
        instants_ns = range(0, duration_ns, SECOND_NS // fps)
        runs = sound_rows(instants_ns, gaps, lookahead=int(not commanded))
        return round(sum(len(run) for run in runs if long_enough(run, fps)) / fps, 3)

    def _peek(self, topic: str) -> StreamCheck:
        """A topic's check, without entering one that had no sample in the counts."""
        return self._streams.get(topic) or StreamCheck(topic, self._widths.get(topic))

    def _other_flags(self, duration_ns: int) -> Iterator[Flag]:
        if problem := self._shortness(duration_ns):
            yield throughout(FlagCode.EPISODE_TOO_SHORT, "", problem, duration_ns)
        for slot in self._slots_without_recipe():
            problem = "no recipe to rectify its pictures with"
            yield throughout(FlagCode.MISSING_TACTILE_RECIPE, slot, problem, duration_ns)
        for checks in (self._cameras, self._focus, self._zeros, self._streams):
            for check in checks.values():
                yield from check.flags(duration_ns)

    def _shortness(self, duration_ns: int) -> str | None:
        if duration_ns < MIN_DURATION_NS:
            return f"the take lasted only {duration_ns / SECOND_NS:.2f} s"
        if robot := self._header.settings.robot:
            # Rows begin once every stream has, which for a command stream may be late.
            streams = [self._streams[topic] for topic in self._widths if topic in self._streams]
            first_ns = max([0, *(stream.first_ns or 0 for stream in streams)])
            frames = max(0, round((duration_ns - first_ns) * robot.fps / SECOND_NS))
            if frames < robot.min_episode_frames:
                return f"{frames} frames, and the project asks for {robot.min_episode_frames}"
        return None

    def _slots_without_recipe(self) -> list[str]:
        settings, cameras = self._header.settings, self._header.rig.cameras
        if settings.robot or not settings.rectify_tactile:
            return []
        return [s for s in TACTILE_SLOTS if not cameras.get(s, CameraRecord()).tactile_recipe]
