"""The result of a take, kept up as its samples are written so that it is ready at the stop."""

from collections.abc import Iterable, Iterator, Mapping

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import Discard, EpisodeHeader, EpisodeResult, Flag, FlagCode
from umi_daemon.model.rig import TACTILE_SLOTS, TRACKERS, Body, Side
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.samples import CameraFrame, PoseSample, Sample, VideoPacket
from umi_daemon.recording.quality.cameras import CameraCheck
from umi_daemon.recording.quality.focus import FocusCheck
from umi_daemon.recording.quality.motion import JumpCheck, TrackingCheck
from umi_daemon.recording.quality.spans import throughout
from umi_daemon.recording.quality.streams import StreamCheck
from umi_daemon.recording.topics import Loss, encoder_topic, robot_topic, stream_name
from umi_daemon.recording.writer import Entry

# A gripper's buffers are small, so a pause of the daemon loses openings before anything else.
MAX_ENCODER_SILENCE_NS = SECOND_NS // 2
MIN_DURATION_NS = SECOND_NS


class Assessment:
    def __init__(self, header: EpisodeHeader) -> None:
        settings, robot = header.settings, header.settings.robot
        self.written = 0
        self._header = header
        self._start_ns = header.started_monotonic_ns
        self._flags: list[Flag] | None = None
        self._streams: dict[str, StreamCheck] = {}
        self._widths = (
            {robot_topic(stream): len(robot.value_names(stream)) for stream in robot.streams}
            if robot
            else {}
        )
        self._longest_silences_ns = {
            robot_topic(stream): round(robot.longest_silence_s * SECOND_NS)
            for stream in (robot.streams if robot else ())
            if robot and not stream.is_command
        } | dict.fromkeys(map(encoder_topic, Side), MAX_ENCODER_SILENCE_NS)
        self._cameras = {
            slot: CameraCheck(slot, form.fps) for slot, form in settings.cameras.items()
        }
        self._focus = {
            slot: FocusCheck(slot, camera.sharpness_baseline)
            for slot, camera in header.rig.cameras.items()
            if camera.sharpness_baseline
        }
        hands = () if robot else tuple(TRACKERS.values())
        self._jumps = {body: JumpCheck(body) for body in hands}
        # The head's pose is part of each row only where its video is.
        head = (Body.HEAD,) if settings.capture_mode.eye_slots else ()
        self._tracking = TrackingCheck(hands + head)

    def add(self, entries: Iterable[Entry]) -> None:
        for sample, topic, _, _ in entries:
            capture_ns = sample.capture_ns - self._start_ns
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
        if self._flags is None:
            flags = self._all_flags(max(duration_ns, 1))
            self._flags = sorted(flags, key=lambda flag: list(FlagCode).index(flag.code))
        return EpisodeResult(
            duration_s=duration_ns / SECOND_NS,
            discard=discard,
            counts={topic: stream.count for topic, stream in sorted(self._streams.items())},
            flags=self._flags,
            score=score,
        )

    def _stream(self, topic: str) -> StreamCheck:
        if topic not in self._streams:
            self._streams[topic] = StreamCheck(
                topic, self._widths.get(topic), self._longest_silences_ns.get(topic)
            )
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
                if body in self._jumps:
                    self._jumps[body].add(sample, capture_ns)
            case VideoPacket():
                for slot in self._cameras.keys() & sample.eye_slots:
                    self._cameras[slot].add(sample.data, None, capture_ns, arrival_ns)

    def _all_flags(self, duration_ns: int) -> Iterator[Flag]:
        if problem := self._shortness(duration_ns):
            yield throughout(FlagCode.EPISODE_TOO_SHORT, "", problem, duration_ns)
        for slot in self._slots_without_recipe():
            problem = "no recipe to rectify its pictures with"
            yield throughout(FlagCode.MISSING_TACTILE_RECIPE, slot, problem, duration_ns)
        for topic in self._widths:
            if topic not in self._streams or not self._streams[topic].written:
                code, problem = FlagCode.MISSING_CONFIGURED_COLUMN, "declared, but never published"
                yield throughout(code, stream_name(topic), problem, duration_ns)
        yield from self._tracking.flags(duration_ns)
        for checks in (self._cameras, self._focus, self._jumps, self._streams):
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
