"""Capture times on `CLOCK_MONOTONIC`, for a stream that a device stamps by its own clock."""

from umi_daemon.model.clock import SECOND_NS
from umi_daemon.model.envelope import Envelope as Envelope


class CaptureTimes:
    """Keeps one stream's capture times in order while the estimate beneath them is corrected."""

    def __init__(self) -> None:
        self._device_ns: int | None = None
        self._capture_ns = 0

    def place(self, device_ns: int, estimate_ns: int, arrival_ns: int) -> int:
        if self._device_ns is not None:
            step_ns = device_ns - self._device_ns
            if step_ns == 0:  # a stamp that stands still says nothing
                estimate_ns = arrival_ns
            elif 0 < step_ns < SECOND_NS:
                # Spread a correction over some samples: bunched up, they would look like a jump.
                estimate_ns = max(estimate_ns, self._capture_ns + step_ns * 3 // 4)
        self._device_ns = device_ns
        self._capture_ns = max(min(estimate_ns, arrival_ns), self._capture_ns + 1)
        return self._capture_ns


class DeviceClock:
    """Capture times for one stream. They always increase, whatever the stamps do."""

    def __init__(self) -> None:
        self._envelope = Envelope()
        self._times = CaptureTimes()

    def to_host(self, device_ns: int, arrival_ns: int) -> int:
        self._envelope.observe(device_ns, arrival_ns)
        return self._times.place(device_ns, self._envelope.estimate(device_ns), arrival_ns)
