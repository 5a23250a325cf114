"""The result of a take, kept up as its samples are written so that it is ready at the stop."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import Discard, EpisodeHeader, EpisodeResult, Flag, FlagCode
from umi_daemon.model.samples import Sample
from umi_daemon.model.settings import ActionSource
from umi_daemon.recording.quality.checks import CHECKS, Check, StoppedTake
from umi_daemon.recording.quality.gaps import Gap, Interval, long_enough, sound_rows, touching
from umi_daemon.recording.quality.streams import StreamCheck
from umi_daemon.recording.topics import Loss, robot_topic
from umi_daemon.recording.writer import TopicSample

FARTHEST_NS = 1 << 60


class Assessment:
    def __init__(self, header: EpisodeHeader) -> None:
        self.written = 0
        self._header = header
        self._start_ns = header.started_monotonic_ns
        self._verdict: tuple[list[Flag], float] | None = None
        self._streams: dict[str, StreamCheck] = {}
        self._names: dict[str, list[str]] = {}
        if robot := header.settings.robot:
            self._names = {robot_topic(s): robot.value_names(s) for s in robot.streams}
        self._checks = [check(header) for check in CHECKS]
        self._checks_of: defaultdict[type[Sample], list[Check]] = defaultdict(list)
        for check in self._checks:
            for kind in check.sees:
                self._checks_of[kind].append(check)

    def add(self, items: Iterable[TopicSample]) -> None:
        for item in items:
            sample = item.sample
            capture_ns = sample.capture_ns - self._start_ns
            # Stamps come from devices and users' programs, and an absurd one must overflow nothing.
            if abs(capture_ns) > FARTHEST_NS:
                capture_ns = FARTHEST_NS if capture_ns > 0 else -FARTHEST_NS
            if type(sample) is Loss:
                self._stream(sample.topic).lose(sample, capture_ns)
            else:
                self.written += 1
                self._stream(item.topic).add(sample, capture_ns)
                for check in self._checks_of[type(sample)]:
                    check.add(sample, capture_ns)

    def lose_the_rest(self, received: Mapping[str, int], stopped_ns: int) -> list[Loss]:
        """Counts as lost what was received but is not counted yet, and returns those losses."""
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
        self.add(map(TopicSample.of, losses))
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
            self._streams[topic] = StreamCheck(topic, self._names.get(topic, ()))
        return self._streams[topic]

    def _judge(self, duration_ns: int, discard: Discard | None) -> tuple[list[Flag], float]:
        """The flags, and the seconds that a default export will use."""
        take = StoppedTake(duration_ns, discard, self._streams)
        found = [finding for check in self._checks for finding in check.judge(take)]
        flags = [flag for flag in found if isinstance(flag, Flag)]
        flags.sort(key=lambda flag: list(FlagCode).index(flag.code))
        return flags, self._used_s([gap for gap in found if isinstance(gap, Gap)], duration_ns)

    def _used_s(self, gaps: list[Gap], duration_ns: int) -> float:
        """Within a row or two for each cut, since the rows' exact times are not known yet."""
        fps, robot = self._header.settings.fps, self._header.settings.robot
        if not any(gap.cuts for gap in touching(gaps, Interval(0, duration_ns))):
            return duration_ns / SECOND_NS
        commanded = robot is not None and robot.action_source is ActionSource.COMMAND
        instants_ns = range(0, duration_ns, SECOND_NS // fps)
        runs = sound_rows(instants_ns, gaps, lookahead=int(not commanded))
        return round(sum(len(run) for run in runs if long_enough(run, fps)) / fps, 3)
