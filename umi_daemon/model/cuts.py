"""Why a part of a take is not exported."""

from enum import StrEnum

from umi_daemon.model.text import Text


class CutReason(StrEnum):
    TRACKING_GAP = "tracking_gap"
    POSE_JUMP = "pose_jump"
    RECENTRED = "recentred"
    OPENING_GAP = "opening_gap"
    CAMERA_GAP = "camera_gap"
    FROZEN_CAMERA = "frozen_camera"
    UNDECODABLE = "undecodable"
    ROBOT_GAP = "robot_gap"
    ROBOT_CANNOT_FOLLOW = "robot_cannot_follow"
    TOO_SHORT = "too_short"
    UNDER_HORIZON = "under_horizon"
    TRIMMED = "trimmed"

    def describe(self, stream: str) -> Text:
        """In English, it is also a part of a flag's stored detail."""
        return _WORDS[self].format(stream=stream)


_WORDS = {
    CutReason.TRACKING_GAP: Text("{stream} was not tracked"),
    CutReason.POSE_JUMP: Text("{stream} jumped"),
    CutReason.RECENTRED: Text("the headset had recentred"),
    CutReason.OPENING_GAP: Text("{stream} gave no true jaw opening"),
    CutReason.CAMERA_GAP: Text("{stream} gave no good frame"),
    CutReason.FROZEN_CAMERA: Text("{stream} was frozen"),
    CutReason.UNDECODABLE: Text("{stream} gave frames that do not decode"),
    CutReason.ROBOT_GAP: Text("{stream} had no usable value"),
    CutReason.ROBOT_CANNOT_FOLLOW: Text("the target arm cannot follow"),
    CutReason.TOO_SHORT: Text("under 1 s was left between cuts"),
    CutReason.UNDER_HORIZON: Text("too few rows for the trainer"),
    CutReason.TRIMMED: Text("trimmed off"),
}
