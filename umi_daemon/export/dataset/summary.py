"""What a finished export reports. Cheap to import."""

import math
from pathlib import Path

from pydantic import Field

from umi_daemon.export.plan.arm import ShownArm
from umi_daemon.export.plan.findings import Finding
from umi_daemon.model.base import Model


class TakeUse(Model):
    """How much of a take a dataset holds."""

    episode_id: str
    label: str
    episodes: int = Field(description="That it became, segments included")
    used_s: float = Field(description="All of `duration_s`, unless it is cut or trimmed")
    duration_s: float

    @property
    def whole(self) -> bool:
        return self.used_s >= self.duration_s

    @property
    def share(self) -> float:
        return 1 if self.whole else self.used_s / self.duration_s


class ExportSummary(Model):
    out: Path
    format: str = ""  # these are empty once a remote dataset has lost its last take
    episode_ids: list[str] = Field(
        default=[], description="The take of each episode, by `episode_index`"
    )
    kept_episodes: int = 0  # of those, the ones that an earlier export had written
    takes: list[TakeUse] = Field(default=[], description="With those that were cut to nothing")
    held_out_takes: int = Field(default=0, description="For validation")
    held_out_episodes: int = Field(default=0, description="Of those takes. They come last")
    frames: int = 0
    invalid_frames: int = 0
    duration_s: float = 0
    cameras: list[str] = []
    size_bytes: int = 0
    notices: list[Finding]
    training_command: str | None = Field(
        default=None, description="For a trainer's dataset, whose folder it calls `$DATASET`"
    )
    arm: ShownArm | None = Field(default=None, description="Of a dataset in joint space")


def percent(share: float) -> str:
    """Rounded down, so that only the whole is 100%."""
    return f"{math.floor(round(100 * share, 6))}%"
