"""How much of a take an export uses, and what it cuts. Cheap to import."""

from pydantic import Field

from umi_daemon.model.base import Model
from umi_daemon.model.cuts import CutReason

Span = tuple[float, float]


class Cut(Model):
    """A part of a take that no row comes from. Cuts for different streams may overlap."""

    span_s: Span
    reason: CutReason
    stream: str = Field(default="", description="Empty where no one stream is the cause")

    def __str__(self) -> str:
        start_s, end_s = self.span_s
        return f"{start_s:.2f} to {end_s:.2f} s: {self.reason.describe(self.stream)}"


class Usage(Model):
    """Times are in seconds since the start of the take; in a timeline, of its videos."""

    duration_s: float
    used_s: float = Field(description="All of `duration_s`, unless the take is cut or trimmed")
    stretches_s: list[Span] = Field(description="Each becomes an episode")
    cuts: list[Cut]
