"""Counts changes to files as the kernel reports them, so that a blow can follow any one at once.

Most deeds last a few milliseconds, and the steps of a long one are as short. A blow that was timed
by the clock would nearly always fall where nothing is being changed.
"""

import ctypes
import os
import select
import struct
from contextlib import contextmanager, suppress

MODIFY, MOVED_TO, CREATE, DELETE, IS_FOLDER = 0x2, 0x80, 0x100, 0x200, 0x40000000
EVENT = struct.Struct("iIII")  # the folder's number, what happened, a cookie, the name's length
OF_NO_INTEREST = {"logs", "voice"}

_libc = ctypes.CDLL(None, use_errno=True)


@contextmanager
def at_once():
    """Where that is allowed, this thread wakes without waiting for its turn on a busy core."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    try:
        yield
    finally:
        with suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


class Watch:
    """With `between`, it counts only from a file of the first name to one of the second."""

    def __init__(self, *roots, between=()):
        self.changes = 0
        self._between, self._counts = between, not between
        self._folders = {}
        self._last = None
        self._events = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        assert self._events >= 0, os.strerror(ctypes.get_errno())
        for root in roots:
            self._add(root)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._events)

    def wait(self, timeout_s=None, or_readable=()):
        """For the next changes. Returns whether there were any."""
        if self._events not in select.select([self._events, *or_readable], [], [], timeout_s)[0]:
            return False
        events, changed = os.read(self._events, 1 << 16), False
        while events:
            folder, mask, _, length = EVENT.unpack_from(events)
            name, events = events[EVENT.size :][:length], events[EVENT.size + length :]
            name = os.fsdecode(name.rstrip(b"\0"))
            if name and (folder, mask, name) != self._last:  # a run of writes is one change
                self._last, changed = (folder, mask, name), True
                self.changes += self._counts
            if mask & MOVED_TO and name in self._between:
                self._counts = name == self._between[0]
            if mask & IS_FOLDER and mask & (CREATE | MOVED_TO):
                self._add(self._folders[folder] / name)
        return changed

    def _add(self, root):
        for folder, below, _ in os.walk(root):
            below[:] = set(below) - OF_NO_INTEREST
            wanted = MODIFY | MOVED_TO | CREATE | DELETE
            number = _libc.inotify_add_watch(self._events, os.fsencode(folder), wanted)
            self._folders[number] = root / folder
