"""The headset's eyes as JPEG pictures on the control link, and how any eye is doing. No I/O.

Nothing says which clock stamps the pictures. If the pose clock dates them plausibly, a little
before they arrive, it is the one, and it also takes the time spent on encoding out of the result.
Otherwise their own arrivals date them.
"""

from collections import defaultdict
from typing import NamedTuple

from firmware_protocol.headset_messages import EyeImage
from umi_daemon.devices.clock import CaptureTimes, Envelope
from umi_daemon.devices.headset.pose_clock import PoseClock
from umi_daemon.devices.rates import RateMeter
from umi_daemon.imaging.jpeg import FrameCheck
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.pace import Pace
from umi_daemon.model.samples import CameraFrame, Defect
from umi_daemon.model.slots import EYE_SLOTS, HEAD_FPS, Side, Size
from umi_daemon.model.status import EyeStatus
from umi_daemon.model.text import Text

SLOTS = (EYE_SLOTS[Side.LEFT], EYE_SLOTS[Side.RIGHT])  # by the wire's eye number
ONLINE_NS = SECOND_NS
FOREIGN_EPOCH_NS = 3600 * SECOND_NS
PLAUSIBLE_AGE_NS = range(-20 * MILLISECOND_NS, 500 * MILLISECOND_NS)
EYE_LEAD_NS = 500 * MILLISECOND_NS  # one eye may run ahead of the other, but not by this much


class WantedVideo(NamedTuple):
    eye_slots: tuple[str, ...] = ()
    size: Size = (0, 0)  # of one eye


class EyeMeter:
    def __init__(self) -> None:
        self.clock_ahead_s: float | None = None
        self.bad_frames = 0
        self._rate = RateMeter()
        self._pace = Pace(HEAD_FPS)
        self._size: Size | None = None
        self._last_ns: int | None = None

    def count(self, size: Size, size_bytes: int, arrival_ns: int) -> None:
        self._size, self._last_ns = size, arrival_ns
        self._rate.tick(arrival_ns, size_bytes)
        self._pace.add(arrival_ns)

    def status(self, now_ns: int) -> EyeStatus:
        silent_ns = None if self._last_ns is None else now_ns - self._last_ns
        online = silent_ns is not None and silent_ns < ONLINE_NS
        return EyeStatus(
            online=online,
            source="headset",
            size=self._size,
            fps=self._rate.hz(now_ns),
            bytes_per_s=self._rate.bytes_per_s(now_ns),
            slow=online and self._pace.slow,
            bad_frames=self.bad_frames,
            problem="" if online else Text("the headset sends no good pictures of this eye"),
            silent_s=None if silent_ns is None else silent_ns / SECOND_NS,
            clock_ahead_s=self.clock_ahead_s,
        )


class JpegEyes:
    def __init__(self, pose_clock: PoseClock) -> None:
        self.meters: dict[str, EyeMeter] = defaultdict(EyeMeter)
        self._pose_clock = pose_clock
        self._envelope = Envelope()  # one for both eyes, so that a pair keeps one time
        self._checks = {slot: FrameCheck() for slot in SLOTS}
        self._times = {slot: CaptureTimes() for slot in SLOTS}

    def receive(self, image: EyeImage, wanted: WantedVideo, arrival_ns: int) -> CameraFrame:
        slot, size, stamp_ns = SLOTS[image.eye], (image.width, image.height), image.stamp_ns
        meter = self.meters[slot]
        defect = self._checks[slot].find_defect(image.jpeg, size)
        if defect:
            meter.bad_frames += 1
        else:
            meter.count(size, len(image.jpeg), arrival_ns)
            if slot in wanted.eye_slots and size != wanted.size:
                defect = Defect.WRONG_SIZE  # no use to a take, though the eye itself is well
        by_poses_ns = self._pose_clock.estimate(stamp_ns) if self._pose_clock.method else None
        meter.clock_ahead_s = _ahead_s(by_poses_ns, arrival_ns)
        estimate_ns = self._estimate(stamp_ns, by_poses_ns, arrival_ns)
        return CameraFrame(
            capture_ns=self._times[slot].place(stamp_ns, estimate_ns, arrival_ns),
            arrival_ns=arrival_ns,
            sequence=image.sequence,
            device_ns=stamp_ns,
            slot=slot,
            jpeg=image.jpeg,
            defect=defect,
        )

    def _estimate(self, stamp_ns: int, by_poses_ns: int | None, arrival_ns: int) -> int:
        newest_ns = self._envelope.newest_ns
        if newest_ns is None or not 0 <= newest_ns - stamp_ns < EYE_LEAD_NS:
            self._envelope.observe(stamp_ns, arrival_ns)
        by_arrivals_ns = self._envelope.estimate(stamp_ns) - self._pose_clock.delay_ns
        if by_poses_ns is not None and by_arrivals_ns - by_poses_ns in PLAUSIBLE_AGE_NS:
            return by_poses_ns
        return by_arrivals_ns


def _ahead_s(by_poses_ns: int | None, arrival_ns: int) -> float | None:
    if by_poses_ns is None or abs(by_poses_ns - arrival_ns) >= FOREIGN_EPOCH_NS:
        return None
    return (by_poses_ns - arrival_ns) / SECOND_NS
