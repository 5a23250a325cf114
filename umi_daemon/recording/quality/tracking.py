"""For how much of a take tracking was lost."""

from collections.abc import Iterator

from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.samples import PoseSample
from umi_daemon.model.slots import Body
from umi_daemon.recording.quality.spans import Spans

MAX_LOST_SHARE = 0.2
SILENCE_NS = 250 * MILLISECOND_NS  # a body that is not reported for longer is lost too


class TrackingCheck:
    """How long any of `bodies` was lost: a row needs them all, so their losses add up."""

    def __init__(self, bodies: tuple[Body, ...]) -> None:
        self.lost = Spans()
        self._now_ns = 0
        self._trusted_until_ns = dict.fromkeys(bodies, SILENCE_NS)
        self._untracked: set[Body] = set()

    def add(self, sample: PoseSample, capture_ns: int) -> None:
        if sample.body in self._trusted_until_ns:
            self._advance(capture_ns)
            until_ns = capture_ns + SILENCE_NS if sample.tracking.usable else 0
            self._trusted_until_ns[sample.body] = until_ns

    def flags(self, duration_ns: int) -> Iterator[Flag]:
        self._advance(duration_ns)
        if (share := self.lost.total_ns / duration_ns) > MAX_LOST_SHARE:
            problem = f"not tracked for {min(share, 1):.0%} of the take"
            yield self.lost.flag(FlagCode.TRACKING_LOST, ",".join(sorted(self._untracked)), problem)

    def _advance(self, now_ns: int) -> None:
        if now_ns <= self._now_ns:
            return
        if now_ns > min((trusted := self._trusted_until_ns).values()):
            self._untracked.update(body for body in trusted if now_ns > trusted[body])
            self.lost.add(self._now_ns, now_ns)
        self._now_ns = now_ns
