"""Counts lost observations from their times, since EVA's wire does not number them.

A node's loop runs late now and then, which is no loss. So a short gap counts only where messages
can be told to be missing: a steady node leaves out whole beats and does not make up for them, the
connection was down, or the listener had fallen behind. A long silence always counts.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection
from typing import NamedTuple

from umi_daemon.model.clock import MILLISECOND_NS, SECOND_NS

_REMEMBERED = 256  # observations
_FEWEST = 8  # that show a node's pace
_HICCUP_NS = 80 * MILLISECOND_NS  # what a Python loop on a busy computer may be late by
_SLOW_NS = 15 * MILLISECOND_NS  # a period that a loop is seldom late by
_BEHIND_NS = 200 * MILLISECOND_NS  # later than the quickest message: it has waited in a queue


class _Seen(NamedTuple):
    step_ns: int
    lag_ns: int  # from its stamp to its arrival, which includes the clocks' offset
    topics: Collection[str]


class Gaps:
    def __init__(self) -> None:
        self._seen: deque[_Seen] = deque(maxlen=_REMEMBERED)
        self._stamp_ns = self._heard_ns = 0
        self._undated = 0
        self._skipped = 0  # beats before the last message, unless the next makes up for them
        self._interrupted = False

    def interrupt(self) -> None:
        """The connection broke, and the node that answers next may have another clock."""
        self._interrupted = True

    def missed(self, stamp_ns: int, heard_ns: int, topics: Collection[str]) -> dict[str, int]:
        """By topic, how many were lost before this message. Its stamp is 0 if it has none."""
        if not stamp_ns:
            self._undated += 1
            return {}
        step_ns, silence_ns = stamp_ns - self._stamp_ns, heard_ns - self._heard_ns
        if self._interrupted and abs(step_ns - silence_ns) > SECOND_NS:
            step_ns = silence_ns
        count = self._count(step_ns)
        # Pictures may be in only some of the observations.
        carried = (
            Counter(topic for seen in self._seen for topic in seen.topics) if count > 0 else {}
        )
        missed = {topic: round(count * times / len(self._seen)) for topic, times in carried.items()}
        if self._interrupted:
            self._seen.clear()
        elif self._stamp_ns and step_ns > 0:
            self._seen.append(_Seen(step_ns // (1 + self._undated), heard_ns - stamp_ns, topics))
        self._stamp_ns, self._heard_ns = stamp_ns, heard_ns
        self._undated, self._interrupted = 0, False
        return {topic: count for topic, count in missed.items() if count}

    def _count(self, step_ns: int) -> int:
        if len(self._seen) < _FEWEST:
            return 0
        shortest_ns = min(self._seen[-back].step_ns for back in (1, 2, 3))
        if 2 * step_ns < 3 * shortest_ns and not self._skipped:
            return 0  # nearly always, so it is decided without sorting
        steps_ns = sorted(seen.step_ns for seen in self._seen)
        period_ns = max(steps_ns[len(steps_ns) // 2], 1)
        long_ns = steps_ns[len(steps_ns) * 9 // 10]
        earlier, self._skipped = self._skipped * (step_ns > 0.8 * period_ns), 0
        beats = round(step_ns / period_ns)
        missing = max(beats - 1 - self._undated, 0)
        behind = self._seen[-1].lag_ns - min(seen.lag_ns for seen in self._seen) > _BEHIND_NS
        usual_ns = 1.5 * long_ns if behind or self._interrupted else max(2.5 * long_ns, _HICCUP_NS)
        if step_ns > usual_ns:
            return earlier + missing
        slack_ns = period_ns / (5 if period_ns > _SLOW_NS else 100)
        on_beat = sum(abs(each - period_ns) < slack_ns for each in steps_ns)
        if on_beat > 0.7 * len(steps_ns) and abs(step_ns - beats * period_ns) < slack_ns:
            self._skipped = missing
        return earlier
