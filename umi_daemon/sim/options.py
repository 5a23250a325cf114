"""What kind of rig to simulate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from umi_daemon.model.base import MILLISECOND_NS, Choice
from umi_daemon.model.calibration import FisheyeSource
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import Size
from umi_daemon.sim.faults import SLOTS

MAX_LATENCY_MS = 1000


class HeadsetApp(Choice):
    XENSE = "xense"
    XROBOTOOLKIT = "xrobotoolkit"


class FirmwareVersion(Choice):
    V1_2_2 = "1.2.2"
    V1_2_7 = "1.2.7"
    V1_3_1 = "1.3.1"


class _Resolution(Choice):
    @property
    def pixels(self) -> Size:
        width, height = self.split("x")
        return (int(width), int(height))


class EyeSize(_Resolution):
    SMALL = "640x480"
    MEDIUM = "1024x768"
    LARGE = "1280x960"


class WristSize(_Resolution):
    SMALL = "640x480"
    FULL_HD = "1920x1080"


@dataclass(frozen=True)
class Options:
    footage: Path | None = None
    headset: HeadsetApp = HeadsetApp.XENSE
    firmware: FirmwareVersion = FirmwareVersion.V1_2_2
    eye_size: EyeSize = EyeSize.SMALL
    latencies_ns: Mapping[str, int] = field(default_factory=dict)
    rate_factor: int = 1
    fisheye: FisheyeSource = FisheyeSource.OWN  # what the grippers hold
    wrist_size: WristSize = WristSize.SMALL  # nobody can ask an HTTP stream for another
    animated: bool = True  # or else pictures follow only a wave, which saves half of the CPU


def parse_latency(text: str) -> tuple[str, int]:
    """`left_wrist=40` as a slot and nanoseconds."""
    slot, _, milliseconds = (part.strip() for part in text.lower().partition("="))
    if slot not in SLOTS:
        problem = f"no such slot; use {', '.join(SLOTS)}"
    elif not milliseconds.replace(".", "", 1).isdecimal() or float(milliseconds) > MAX_LATENCY_MS:
        problem = f"give SLOT=MS, with 0 to {MAX_LATENCY_MS} milliseconds"
    else:
        return slot, round(float(milliseconds) * MILLISECOND_NS)
    raise InvalidInputError("invalid_option", f"--latency {text}: {problem}")
