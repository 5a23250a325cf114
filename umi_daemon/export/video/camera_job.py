"""The unit of work: one camera of one episode. A job names no file, so it can run anywhere."""

import hashlib
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from umi_daemon.export.align.table import Ints
from umi_daemon.export.plan.lenses import lens_of
from umi_daemon.export.plan.options import Codec, ExportOptions, supplied_for
from umi_daemon.model.base import Model
from umi_daemon.model.calibration import Fisheye, TactileRecipe
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.settings import Quality, TactileOrientation
from umi_daemon.model.slots import TACTILE_SLOTS, WRIST_SLOTS, Size

# Raise this with any change to the rows or the videos, so that no cache serves the old result
# and no dataset mixes the two.
EXPORTER_VERSION = 3

# Training reads frames at random, and decodes each from the keyframe before it.
KEYFRAME_INTERVAL = 10


class VideoSpec(Model):
    """All that shapes a camera's video, apart from which frames it shows."""

    source_size: Size
    fps: int
    codec: Codec
    quality: Quality
    recipe: TactileRecipe | None = None
    orientation: TactileOrientation = TactileOrientation.LANDSCAPE
    fisheye: Fisheye | None = None

    @property
    def size(self) -> Size:
        """An odd last row or column is cut off, since 4:2:0 video has none."""
        width, height = self.recipe.output_size if self.recipe else self.source_size
        if self.orientation is TactileOrientation.PORTRAIT:
            width, height = height, width
        return (width & ~1, height & ~1)

    @property
    def rectification(self) -> str | None:
        return "tactile" if self.recipe else "fisheye" if self.fisheye else None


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


def video_specs(header: EpisodeHeader, options: ExportOptions) -> dict[str, VideoSpec]:
    """The videos that an episode will have, by slot. Raises if one lacks its recipe or lens."""
    settings = header.settings
    rectified = settings.rectify_tactile and not options.raw_tactile and not settings.robot
    undistorted = settings.undistort_wrist and not options.raw_wrist and not settings.robot
    specs = {}
    for slot, camera in settings.cameras.items():
        if not options.keeps(slot):
            continue
        record = header.rig.cameras.get(slot, CameraRecord())
        tactile = rectified and slot in TACTILE_SLOTS
        wrist = undistorted and slot in WRIST_SLOTS.values()
        specs[slot] = VideoSpec(
            source_size=camera.size,
            fps=settings.fps,
            codec=options.codec,
            quality=settings.quality,
            recipe=_recipe(slot, record, camera.size, options) if tactile else None,
            orientation=settings.tactile_orientation if tactile else TactileOrientation.LANDSCAPE,
            fisheye=lens_of(slot, record, options).fisheye if wrist else None,
        )
    return specs


def unblocked(header: EpisodeHeader, options: ExportOptions) -> ExportOptions:
    """For playback: with raw pictures where a recipe or a lens is missing."""
    needed = {}
    for raw, other in permutations(("raw_tactile", "raw_wrist")):
        try:
            video_specs(header, options.model_copy(update={other: True}))
        except InvalidInputError:
            needed[raw] = True
    return options.model_copy(update=needed)


def _recipe(slot: str, record: CameraRecord, size: Size, options: ExportOptions) -> TactileRecipe:
    """The recipe frozen in the recording, or else the one supplied most particularly for it."""
    recipe = record.tactile_recipe or supplied_for(slot, record.serial, options.recipes)
    sensor = f"{slot} ({record.serial})" if record.serial else slot
    if recipe is None:
        raise InvalidInputError(
            "missing_tactile_recipe",
            f"{sensor} has no tactile recipe; supply one (--recipe), "
            "or export raw tactile images (--raw-tactile)",
        )
    if recipe.source_size != size:
        raise InvalidInputError(
            "wrong_tactile_recipe",
            f"the tactile recipe of {sensor} has source_size {list(recipe.source_size)}, "
            f"but its pictures are {size[0]}x{size[1]}",
        )
    return recipe
