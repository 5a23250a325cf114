"""One take while it is being recorded: what goes into its file, and how long its lease holds."""

import math
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from pydantic import Field

from umi_daemon.catalog.models import MAX_SUBTASKS, Episode
from umi_daemon.control.interruptions import lost_to_fault
from umi_daemon.model.base import SECOND_NS, Identifier, Model
from umi_daemon.model.clock import Clock
from umi_daemon.model.episode import Discard, DiscardReason, EpisodeHeader
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import (
    CameraFrame,
    EncoderSample,
    Fault,
    ImuSample,
    PoseSample,
    RobotStream,
    Sample,
    VectorSample,
    VideoPacket,
)
from umi_daemon.model.slots import HEAD_FPS
from umi_daemon.recording.recorder import Recorder
from umi_daemon.recording.topics import Loss, topic_of

SOFTWARE_VERSION = version("umi-daemon")
HAND_HELD = (PoseSample, EncoderSample, ImuSample)
VIDEO_PERIOD_NS = SECOND_NS // HEAD_FPS


class EpisodeName(Model):
    """How a command's answer, or the status, names an episode."""

    episode_id: str
    number: int


class StartOptions(Model):
    task_id: Annotated[
        Identifier | None, Field(description="Refuse to start unless this task is the target")
    ] = None
    trial: Annotated[int | None, Field(ge=0, le=1_000_000)] = None
    lease_s: Annotated[
        float | None,
        Field(ge=0.5, le=3600, description="Discard the take unless it is renewed this often"),
    ] = None


class Take:
    def __init__(
        self,
        path: Path,
        header: EpisodeHeader,
        anchor: Pose | None,
        lease_s: float | None,
        longest_s: float,
        replaced: Episode | None,
        clock: Clock,
    ) -> None:
        self.path = path
        self.header = header
        self.anchor = anchor
        self.longest_s = longest_s
        self.replaced = replaced  # by this take, once it is saved
        self.recorder = Recorder(path, header, clock)
        self.ruin: Discard | None = None  # by a fault, which may be heard of only after the stop
        self.awaited: set[str] = set()  # after the stop: the topics that have not reached it yet
        self.late_samples = 0  # that came after the stop, from before it
        self._stopped_ns: int | None = None
        self._slots = frozenset(header.settings.cameras)
        self._of_robot = header.settings.robot is not None
        self._lease_s = lease_s
        self._renewed_ns = header.started_monotonic_ns
        self._joint_readings = 0
        # Of the newest H.264 picture: when it was due, and when it came.
        self._video_due_ns = self._video_came_ns = header.started_monotonic_ns

    def __str__(self) -> str:
        header = self.header
        return f"episode {header.number} ({header.id}) of task {header.task_name}"

    def add(self, sample: Sample) -> None:
        if self._stopped_ns is not None:
            if self._captured_ns(sample) > self._stopped_ns:
                self.awaited.discard(topic_of(sample))
                return
            self.late_samples += 1
        if self._accepts(sample):
            self.recorder.add(sample)

    def stop(self, now_ns: int, awaited: set[str]) -> None:
        """From now on it takes only what was captured before."""
        self._stopped_ns, self.awaited = now_ns, awaited

    @property
    def empty(self) -> bool:
        """A robot's take has no row without a reading of its joints."""
        return self._of_robot and not self._joint_readings

    @property
    def has_room_for_a_mark(self) -> bool:
        """Each mark begins a subtask, and the start began the first."""
        return self.recorder.counters().marks + 1 < MAX_SUBTASKS

    @property
    def leased(self) -> bool:
        return self._lease_s is not None

    def _lose(self, loss: Loss) -> None:
        """Of a loss that reaches beyond the take, only its share counts."""
        ended_ns = loss.capture_ns + loss.duration_ns
        from_ns = max(loss.capture_ns, self.header.started_monotonic_ns)
        within_ns = min(ended_ns, self._stopped_ns or ended_ns) - from_ns
        if within_ns >= 0:
            count = math.ceil(loss.count * ((within_ns + 1) / (loss.duration_ns + 1)))
            self.recorder.add(replace(loss, capture_ns=from_ns, duration_ns=within_ns, count=count))

    def _captured_ns(self, sample: Sample) -> int:
        """H.264 is dated by its arrival, so after the stop its pictures are counted off.

        A backlog is taken whole, since an export dates it back from its last picture.
        """
        if not isinstance(sample, VideoPacket):
            return sample.capture_ns
        if sample.capture_ns - self._video_came_ns > VIDEO_PERIOD_NS // 2:
            self._video_due_ns = min(self._video_due_ns + VIDEO_PERIOD_NS, sample.capture_ns)
        self._video_came_ns = sample.capture_ns
        return self._video_due_ns

    def _accepts(self, sample: Sample) -> bool:
        """Whether it is recorded as it is. Notes what it means for the take."""
        if isinstance(sample, CameraFrame):
            return sample.slot in self._slots
        if isinstance(sample, HAND_HELD):
            return not self._of_robot
        match sample:
            case VectorSample():
                if sample.stream is RobotStream.QPOS:
                    self._joint_readings += sample.capture_ns >= self.header.started_monotonic_ns
                return self._of_robot
            case VideoPacket():
                if self._stopped_ns is None:
                    self._video_due_ns = self._video_came_ns = sample.capture_ns
                return not self._slots.isdisjoint(sample.eye_slots)
            case Fault():
                self.ruin = self.ruin or lost_to_fault(sample, self.header.settings)
            case Loss():
                self._lose(sample)
                return False
        return True

    def elapsed_s(self, now_ns: int) -> float:
        return (now_ns - self.header.started_monotonic_ns) / SECOND_NS

    def renew(self, now_ns: int) -> None:
        self._renewed_ns = now_ns

    def trouble(self, now_ns: int) -> Discard | None:
        """Why the take cannot go on, whatever the devices do."""
        if self.recorder.failure:
            return Discard(reason=DiscardReason.DISK_FAILED, detail=self.recorder.failure)
        if self._lease_s and now_ns - self._renewed_ns > self._lease_s * SECOND_NS:
            return Discard(reason=DiscardReason.LEASE_EXPIRED)
        return None
