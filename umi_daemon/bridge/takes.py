"""Starts, saves and discards takes for a program of the robot's, as the Python client does.

A failed attempt is never a demonstration: a take has a lease, and only `save` keeps it.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from umi_daemon.bridge.daemon import Daemon, DaemonError, Json
from umi_daemon.model.clock import Clock

LEASE_S = 5
RENEWALS_PER_LEASE = 5


class Answer(NamedTuple):
    success: bool
    message: str


class Takes:
    """Any thread may call it, and each call blocks until the daemon has answered.

    `flush` waits until all that was heard has reached the daemon, and says whether it has.
    """

    def __init__(self, daemon: Daemon, flush: Callable[[], bool], clock: Clock) -> None:
        self._daemon = daemon
        self._flush = flush
        self._clock = clock
        self._lock = threading.Lock()
        self._take: _LeasedTake | None = None
        self._closed = False

    def start(self) -> Answer:
        with self._lock:
            if self._closed:
                return Answer(False, "The bridge is ending.")
            self._flush()  # so that the gates judge the robot as it is now
            try:
                started = self._daemon.call("POST", "/recording/start", {"lease_s": LEASE_S})
            except DaemonError as refusal:
                if self._take and self._take.is_recording():
                    return Answer(False, "A take is open already. Save or discard it first.")
                self._let_go()  # or the next save would approve the attempt before this one
                return Answer(False, str(refusal))
            self._let_go()
            self._take = _LeasedTake(self._daemon, started["episode_id"], self._clock)
            return Answer(True, f"Recording episode {started['number']}.")

    def save(self) -> Answer:
        """Succeeds once the episode is on the disk, with all that was heard before the call."""
        with self._lock:
            if self._take is None:
                return Answer(False, "No take is open. Start one first.")
            whole = self._flush()
            try:
                episode = self._take.command("stop", holds_lease=True, vectors_lost=int(not whole))
            except DaemonError as error:
                return Answer(error.code == "not_listed_yet", str(error))
            finally:
                self._let_go()
            return _verdict(episode, whole)

    def discard(self) -> Answer:
        """It never fails: if the daemon cannot be told, the lease runs out."""
        with self._lock:
            take = self._let_go()
            if take is None:
                return Answer(True, "No take was open.")
            try:
                take.command("cancel")
            except DaemonError as error:
                return Answer(True, f"The take does not count. {error}")
            return Answer(True, "The take is discarded.")

    def close(self) -> None:
        """Nobody has judged an open take, so it ends as a discarded one, which can be rescued."""
        with self._lock, suppress(DaemonError):
            self._closed = True
            if take := self._let_go():
                take.command("stop")

    def _let_go(self) -> _LeasedTake | None:
        take, self._take = self._take, None
        if take:
            take.released.set()
        return take


class _LeasedTake:
    """Renews its lease until it is released."""

    def __init__(self, daemon: Daemon, episode_id: str, clock: Clock) -> None:
        self.released = threading.Event()
        self._daemon = daemon
        self._episode_id = episode_id
        threading.Thread(target=self._renew, args=[clock], name="lease", daemon=True).start()

    def command(self, name: str, **fields: object) -> Json:
        body = {"episode_id": self._episode_id, **fields}
        return self._daemon.call("POST", f"/recording/{name}", body)

    def is_recording(self) -> bool:
        """Asking renews the lease."""
        try:
            self.command("renew")
        except DaemonError:
            return False
        return True

    def _renew(self, clock: Clock) -> None:
        while not clock.wait(self.released, LEASE_S / RENEWALS_PER_LEASE):
            self.is_recording()  # `save` will say what became of one that is not


def _verdict(episode: Json, whole: bool) -> Answer:
    name = f"Episode {episode['number']}"
    if not whole:
        return Answer(False, f"{name} does not count, as its end did not reach the daemon in time.")
    if discard := episode["discard"]:
        why = discard["detail"] or discard["reason"].replace("_", " ")
        return Answer(False, f"{name} was discarded: {why}")
    notes = [flag["detail"] for flag in episode["flags"]]
    if episode["stopped_by"]:
        notes.insert(0, "It ended early, at the project's longest take or a nearly full disk.")
    return Answer(True, " ".join([f"{name} is saved.", *notes]))
