"""The unit of work: one camera of one episode. A job names no file, so it can run anywhere."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from umi_daemon.export.align.table import Ints
from umi_daemon.export.plan.cameras import VideoSpec
from umi_daemon.model.base import Model

# Raise this with any change to the rows or the videos, an encoder's settings included, so that no
# cache serves the old result and no dataset mixes the two.
EXPORTER_VERSION = 5


@dataclass(frozen=True)
class CameraJob:
    slot: str
    spec: VideoSpec
    encoder: str  # a name from `encoders.ENCODERS`, or "auto"
    frames: NDArray[np.void]  # one of `Streams.cameras`
    times_ns: Ints  # of the rows

    @property
    def h264(self) -> bool:
        """Whether the frames are the headset's H.264 packets, and not JPEG."""
        return "keyframe" in (self.frames.dtype.names or ())

    @property
    def key(self) -> str:
        """Within one episode, jobs with equal keys give equal videos."""
        settings = f"{EXPORTER_VERSION} {self.encoder} {self.spec.model_dump_json()}".encode()
        digest = hashlib.sha256(settings + self.frames.tobytes() + self.times_ns.tobytes())
        return f"{self.slot}-{digest.hexdigest()[:20]}"

    @property
    def cost(self) -> int:
        """Roughly in proportion to the time that it takes."""
        width, height = self.spec.size
        return len(self.times_ns) * width * height * (4 if self.spec.rectification else 3)


class Transcoded(Model):
    """What a worker reports of the video that it made."""

    encoder: str
    frames: int
    size_bytes: int
    undecodable: list[int]  # indices into the job's frames
    sampled_frames: int
    histogram: list[list[int]]  # of the sampled frames: red, green and blue, by level
