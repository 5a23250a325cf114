"""One estimate from the readings of several takes. No I/O."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from umi_daemon.model.latency import Reading

# Errors are standard deviations. Pictures and poses should agree to within 15 ms.
MAX_READING_ERROR_MS = 15
MAX_ERROR_MS = 7.5
SETTLED_ERROR_MS = 3.5
SETTLED_READINGS = 2
AGREEMENT_MS = 5  # beyond what a reading's error explains


class Consensus(NamedTuple):
    ms: int | None = None
    steady: bool = True  # no reading says otherwise, or few do
    settled: bool = False  # more readings are not worth their cost

    @classmethod
    def of(cls, readings: Iterable[Reading]) -> "Consensus":
        """The weighted mean of the readings that agree with their weighted median."""
        usable = sorted(
            (each for each in readings if each.error_ms <= MAX_READING_ERROR_MS),
            key=lambda each: each.ms,
        )
        if not usable:
            return cls()
        totals = list(accumulate(map(_weight, usable)))
        middle = usable[sum(total < totals[-1] / 2 for total in totals)]
        agreeing = [r for r in usable if abs(r.ms - middle.ms) <= AGREEMENT_MS + 2 * r.error_ms]
        weight = sum(map(_weight, agreeing))
        if (error_ms := weight**-0.5) > MAX_ERROR_MS:
            return cls()
        ms = round(sum(each.ms * _weight(each) for each in agreeing) / weight)
        steady = 3 * len(agreeing) >= 2 * len(usable)
        enough = error_ms <= SETTLED_ERROR_MS and len(agreeing) >= SETTLED_READINGS
        return cls(ms, steady, steady and enough)

    def for_take(self, readings: Sequence[Reading]) -> int | None:
        """A busy network or a young clock estimate can make one take later than the rest."""
        own_ms = Consensus.of(readings).ms
        if own_ms is None or self.ms is None:
            return self.ms
        error_ms = sum(map(_weight, readings)) ** -0.5
        return own_ms if abs(own_ms - self.ms) > max(AGREEMENT_MS, 2 * error_ms) else self.ms


def _weight(reading: Reading) -> float:
    return reading.error_ms**-2
