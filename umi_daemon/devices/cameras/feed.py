"""One slot's frames, whatever carries them: checked, counted and passed on. No I/O."""

import logging
from collections.abc import Awaitable, Callable, Collection, Mapping

from umi_daemon.devices.cameras.controls import ReadBack
from umi_daemon.devices.clock import DeviceClock
from umi_daemon.devices.rates import RateMeter
from umi_daemon.imaging.jpeg import FrameCheck, picture_size
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.camera_settings import Setting
from umi_daemon.model.errors import UmiError
from umi_daemon.model.pace import Pace
from umi_daemon.model.samples import CameraFrame, Defect, Fault, Sink
from umi_daemon.model.settings import CameraFormat
from umi_daemon.model.slots import Size
from umi_daemon.model.status import CameraStatus
from umi_daemon.model.text import Text

log = logging.getLogger(__name__)


class CameraError(UmiError):
    """Why a camera gives no frames, and how to mend that."""

    def __init__(self, message: str, offered: Size | None = None) -> None:
        super().__init__("camera_offline", message)
        self.offered = offered  # by a device that lacks the wanted size


class Feed:
    """Outlives its connections, and so do its counts and its estimate of the camera's clock."""

    def __init__(self, slot: str, format: CameraFormat, sink: Sink) -> None:
        self.slot = slot
        self.format = format
        self.clock = DeviceClock()
        self.source = ""
        self.serial = ""
        self.controls: dict[str, int] = {}  # as a take records them
        self.asked: Mapping[Setting, int] = {}
        self.read_back = ReadBack({}, [])
        # Applies `asked`, after it has reset those that it is given. Set while a device is open.
        self.adjust: Callable[[Collection[Setting]], Awaitable[None]] | None = None
        self.frames = 0
        self.bad_frames = 0
        self.stamps_run = False  # or else they cannot date a frame that is read late
        self.fresh_ns = max(SECOND_NS, 3 * SECOND_NS // format.fps)
        self._sink = sink
        self._size = format.size
        self._offered: Size | None = None
        self._check = FrameCheck()
        self._rate = RateMeter()
        self._pace = Pace(format.fps)
        self._disconnects = 0
        self._problem: str = Text("connecting")
        self._newest: CameraFrame | None = None  # of this connection
        self._newest_good: CameraFrame | None = None

    @property
    def begun(self) -> bool:
        """Whether the present connection has delivered anything."""
        return self._newest is not None

    def deliver(
        self,
        jpeg: bytes,
        *,
        capture_ns: int,
        arrival_ns: int,
        device_ns: int,
        sequence: int | None,
        damaged: bool = False,
    ) -> None:
        # Some stand still, and some count whole seconds.
        step_ns = device_ns - self._newest.device_ns if self._newest else 0
        self.stamps_run = 0 < step_ns < SECOND_NS
        frame = self._newest = CameraFrame(
            slot=self.slot,
            jpeg=jpeg,
            defect=Defect.INCOMPLETE if damaged else self._check.find_defect(jpeg, self._size),
            capture_ns=capture_ns,
            arrival_ns=arrival_ns,
            device_ns=device_ns,
            sequence=self.frames if sequence is None else sequence,
        )
        self.frames += 1
        if frame.defect:
            self.bad_frames += 1
        else:
            self._newest_good = frame
            self._rate.tick(arrival_ns, len(jpeg))
            self._pace.add(capture_ns)
        self._sink(frame)

    def fail(self, problem: str, now_ns: int, offered: Size | None = None) -> None:
        """Ends an attempt. Only one that had delivered counts as a disconnect."""
        had_delivered = self.begun
        if had_delivered or problem != self._problem:
            log.warning("camera %s: %s", self.slot, problem)
        self._problem, self._offered = problem, offered
        self._newest = self._newest_good = None
        self._pace = Pace(self.format.fps)
        if had_delivered:
            self._disconnects += 1
            self._sink(Fault.at(now_ns, "disconnected", self.slot, problem))

    def status(self, now_ns: int) -> CameraStatus:
        good = self._newest_good
        online = good is not None and now_ns - good.arrival_ns < self.fresh_ns
        shown = good if online else self._newest
        return CameraStatus(
            online=online,
            source=self.source,
            serial=self.serial,
            size=picture_size(shown.jpeg) if shown else self._offered,
            fps=self._rate.hz(now_ns),
            bytes_per_s=self._rate.bytes_per_s(now_ns),
            slow=online and self._pace.slow,
            bad_frames=self.bad_frames,
            disconnects=self._disconnects,
            controls=self.controls,
            unmet_settings=self._unmet_settings() if online else [],
            problem="" if online else self._why_offline(),
        )

    def _unmet_settings(self) -> list[Setting]:
        return [each.setting for each in self.read_back.unmet] if self.adjust else [*self.asked]

    def _why_offline(self) -> str:
        if self._newest is None:
            return self._problem
        if self._newest.defect is None:
            return Text("has stopped sending frames")
        if self._newest.defect is Defect.WRONG_SIZE and (size := picture_size(self._newest.jpeg)):
            actual, wanted = ("{}x{}".format(*each) for each in (size, self._size))
            return Text("sends {actual} pictures; set it to {wanted}", actual=actual, wanted=wanted)
        return Text("sends only damaged frames; check its cable")
