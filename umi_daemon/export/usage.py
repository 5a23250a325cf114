"""How much of a take an export uses, and what it cuts. Cheap to import."""

from enum import StrEnum

from pydantic import Field

from umi_daemon.model.base import Model

Span = tuple[float, float]


class CutReason(StrEnum):
    TRACKING_GAP = "tracking_gap"
    POSE_JUMP = "pose_jump"
    RECENTRED = "recentred"
    OPENING_GAP = "opening_gap"
    CAMERA_GAP = "camera_gap"
    FROZEN_CAMERA = "frozen_camera"
    UNDECODABLE = "undecodable"
    ROBOT_GAP = "robot_gap"
    TOO_SHORT = "too_short"


REASONS = {
    CutReason.TRACKING_GAP: "{stream} was not tracked",
    CutReason.POSE_JUMP: "{stream} jumped",
    CutReason.RECENTRED: "the headset had recentred",
    CutReason.OPENING_GAP: "{stream} gave no jaw opening",
    CutReason.CAMERA_GAP: "{stream} gave no good frame",
    CutReason.FROZEN_CAMERA: "{stream} was frozen",
    CutReason.UNDECODABLE: "the frames of {stream} do not decode",
    CutReason.ROBOT_GAP: "{stream} had no usable value",
    CutReason.TOO_SHORT: "under 1 s was left between cuts",
}


class Cut(Model):
    """A part of a take that no row comes from. Cuts for different streams may overlap."""

    span_s: Span
    reason: CutReason
    stream: str = Field(default="", description="Empty where no one stream is the cause")

    def __str__(self) -> str:
        start_s, end_s = self.span_s
        return f"{start_s:.2f} to {end_s:.2f} s: {REASONS[self.reason].format(stream=self.stream)}"


class Usage(Model):
    """Times are in seconds since the start of the take."""

    duration_s: float
    used_s: float = Field(description="All of `duration_s`, unless the take is cut or trimmed")
    stretches_s: list[Span] = Field(description="Each becomes an episode")
    cuts: list[Cut]
