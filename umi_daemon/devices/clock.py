"""Capture times on `CLOCK_MONOTONIC`, for a stream that a device stamps by its own clock."""

from umi_daemon.model.clock import SECOND_NS
from umi_daemon.model.envelope import Envelope as Envelope


def following(last_ns: int, step_ns: int, estimate_ns: int, arrival_ns: int) -> int:
    """The capture time of a sample that its own clock puts `step_ns` after the last one."""
    # Spread a correction over some samples: bunched up, they would look like a jump.
    if 0 < step_ns < SECOND_NS and estimate_ns < (soonest_ns := last_ns + step_ns * 3 // 4):
        estimate_ns = soonest_ns
    if estimate_ns > arrival_ns:
        estimate_ns = arrival_ns
    return estimate_ns if estimate_ns > last_ns else last_ns + 1


class CaptureTimes:
    """Keeps one stream's capture times in order while the estimate beneath them is corrected."""

    def __init__(self) -> None:
        self._device_ns: int | None = None
        self._capture_ns = 0

    def place(self, device_ns: int, estimate_ns: int, arrival_ns: int) -> int:
        if device_ns == self._device_ns:  # a stamp that stands still says nothing
            estimate_ns = arrival_ns
        step_ns = 0 if self._device_ns is None else device_ns - self._device_ns
        self._device_ns = device_ns
        self._capture_ns = following(self._capture_ns, step_ns, estimate_ns, arrival_ns)
        return self._capture_ns


class DeviceClock:
    """Capture times for one stream. They always increase, whatever the stamps do."""

    def __init__(self) -> None:
        self._envelope = Envelope()
        self._times = CaptureTimes()

    def to_host(self, device_ns: int, arrival_ns: int) -> int:
        estimate_ns = self._envelope.observe(device_ns, arrival_ns)
        return self._times.place(device_ns, estimate_ns, arrival_ns)
