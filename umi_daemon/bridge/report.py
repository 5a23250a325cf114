"""What the bridge tells the person who runs it: little, and each problem once."""

from __future__ import annotations

import threading
from collections import Counter, deque
from collections.abc import Iterable

from umi_daemon.bridge.samples import Loss, Picture, Vector
from umi_daemon.model.clock import SECOND_NS
from umi_daemon.model.terminal import counted

MAX_PROBLEMS = 200
LOOK_NS = 5 * SECOND_NS  # between looks at the rates, which are shown if something has changed
REPEAT_NS = 60 * SECOND_NS  # and after this long even if nothing has


class Report:
    """Any thread may add to it. None of them waits for the terminal."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lines: deque[str] = deque(maxlen=10 * MAX_PROBLEMS)
        self._said: set[str] = set()
        self._vectors = self._pictures = 0
        self._lost: Counter[str] = Counter()
        self._lately: Counter[tuple[str, tuple[int, ...]]] = Counter()  # by name and part
        self._looked_ns: int | None = None
        self._shown: object = (set(), 0)
        self._shown_ns = 0
        self._last_advice: object = None
        self._given_advice: object = None

    def say(self, line: str) -> None:
        self._lines.append(line)

    def say_once(self, line: str, subject: str = "") -> None:
        with self._lock:
            if (subject or line) not in self._said and len(self._said) < MAX_PROBLEMS:
                self._said.add(subject or line)
                self.say(line)

    def advise(self, project: object, lines: list[str]) -> None:
        """Once, and only if two looks in a row agree, as topics take a moment to be found."""
        advice = project, lines
        if advice == self._last_advice != self._given_advice:
            self._given_advice = advice
            self._lines.extend(lines)
        self._last_advice = advice

    def sent(self, vectors: list[Vector], pictures: list[Picture]) -> None:
        with self._lock:
            self._vectors += len(vectors)
            self._pictures += len(pictures)
            self._lately.update((each.stream, each.places or ()) for each in vectors)
            self._lately.update((each.camera, ()) for each in pictures)

    def lost(self, losses: Iterable[Loss]) -> None:
        for loss in losses:
            self.say_once(loss.problem)
            with self._lock:
                self._lost[loss.stream or loss.camera or ""] += loss.count

    def lines(self, now_ns: int) -> list[str]:
        """Those that are new."""
        with self._lock:
            if self._looked_ns is None:
                self._looked_ns = self._shown_ns = now_ns
            if now_ns - self._looked_ns >= LOOK_NS:
                state = (set(self._lately), sum(self._lost.values()))
                if state != self._shown or (self._lately and now_ns - self._shown_ns >= REPEAT_NS):
                    self.say(f"{self._rates(now_ns - self._looked_ns)} {self._losses()}")
                    self._shown, self._shown_ns = state, now_ns
                self._lately.clear()
                self._looked_ns = now_ns
            return [self._lines.popleft() for _ in range(len(self._lines))]

    def totals(self) -> str:
        with self._lock:
            sent = f"{counted(self._vectors, 'vector')} and {counted(self._pictures, 'picture')}"
            return f"Sent {sent}. {self._losses()}"

    def _rates(self, span_ns: int) -> str:
        rates: dict[str, list[str]] = {}
        for (name, _), count in sorted(self._lately.items()):
            hz = count * SECOND_NS / span_ns
            rates.setdefault(name, []).append(f"{hz:.1f}" if hz < 1 else f"{hz:.0f}")
        each = (f"{name} at {' + '.join(parts)} Hz" for name, parts in rates.items())
        return f"Sending {', '.join(each) or 'nothing'}."

    def _losses(self) -> str:
        each = ", ".join(f"{count} of {name}" for name, count in sorted(self._lost.items()))
        return f"Lost so far: {each}." if each else "Nothing was lost."
