"""How each camera's pictures are corrected.

A correction wins over the recorded calibration, and that over one which is supplied to fill a gap.
A wrist camera is never undistorted with another lens's calibration, unless the user asks.
"""

from collections.abc import Mapping
from enum import StrEnum
from itertools import permutations
from typing import TypeVar

from umi_daemon.export.plan.corrections import Kind
from umi_daemon.export.plan.formats import Codec
from umi_daemon.export.plan.options import ANY_SENSOR, ExportOptions
from umi_daemon.model.base import Model
from umi_daemon.model.calibration import (
    Fisheye,
    FisheyeSource,
    TactileRecipe,
    default_fisheye,
    size_of,
    source_of,
)
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.names import stream_words
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.settings import Quality, TactileOrientation
from umi_daemon.model.slots import TACTILE_SLOTS, WRIST_SLOTS, Size, size_text
from umi_daemon.model.text import Text, joined

T = TypeVar("T")

LACKS = {
    FisheyeSource.NONE: Text("no lens calibration"),
    FisheyeSource.REFERENCE: Text(
        "no lens calibration of its own, only the maker's typical values"
    ),
    FisheyeSource.OTHER_SIZE: Text("a lens calibration only for another picture size"),
}


class LensSource(StrEnum):
    OWN = "own"  # frozen in the recording
    SUPPLIED = "supplied"
    CORRECTED = "corrected"
    REFERENCE = "reference"


class Lens(Model):
    source: LensSource
    fisheye: Fisheye


class VideoSpec(Model):
    """All that shapes a camera's video, apart from which frames it shows."""

    source_size: Size
    fps: int
    codec: Codec
    quality: Quality
    recipe: TactileRecipe | None = None
    orientation: TactileOrientation = TactileOrientation.LANDSCAPE
    fisheye: Fisheye | None = None
    resized: Size | None = None
    centred: bool = False  # cropped to the shape of `resized`, and not stretched

    @property
    def whole_size(self) -> Size:
        """Once rectified. An odd last row or column is cut off, since 4:2:0 video has none."""
        width, height = self.recipe.output_size if self.recipe else self.source_size
        if self.orientation is TactileOrientation.PORTRAIT:
            width, height = height, width
        return (width & ~1, height & ~1)

    @property
    def size(self) -> Size:
        return self.resized or self.whole_size

    @property
    def crop(self) -> tuple[int, int, int, int] | None:
        """x, y, width and height in the rectified picture, all even."""
        if not self.centred:
            return None
        (width, height), shape = self.whole_size, self.size[0] / self.size[1]
        across, down = (
            min(round(height * shape), width) & ~1,
            min(round(width / shape), height) & ~1,
        )
        return (width - across) // 2 & ~1, (height - down) // 2 & ~1, across, down

    @property
    def rectification(self) -> str | None:
        return "tactile" if self.recipe else "fisheye" if self.fisheye else None


def video_specs(header: EpisodeHeader, options: ExportOptions) -> dict[str, VideoSpec]:
    """The videos that an episode will have, by slot. Raises if one lacks its recipe or lens."""
    settings = header.settings
    rectified, undistorted = options.rectifies(settings), options.undistorts(settings)
    orientation = options.tactile_orientation or settings.tactile_orientation
    recipes = options.calibration.changes(header, Kind.RECIPE)
    lenses = corrected_lenses(header, options)
    specs = {}
    for slot in options.cameras_of(settings):
        camera, record = settings.cameras[slot], header.rig.cameras.get(slot, CameraRecord())
        if slot in recipes:
            record = record.model_copy(update={"tactile_recipe": recipes[slot]})
        tactile = rectified and slot in TACTILE_SLOTS
        wrist = undistorted and slot in WRIST_SLOTS.values()
        specs[slot] = VideoSpec(
            source_size=camera.size,
            fps=settings.fps,
            codec=options.video_codec,
            quality=settings.quality,
            recipe=_recipe(slot, record, camera.size, options) if tactile else None,
            orientation=orientation if tactile else TactileOrientation.LANDSCAPE,
            fisheye=(lenses.get(slot) or _lens(slot, header, options)).fisheye if wrist else None,
            resized=options.picture_size,
            # A touch may be anywhere in its picture.
            centred=options.choices.centred and slot not in TACTILE_SLOTS,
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


def lenses_of(
    header: EpisodeHeader, videos: Mapping[str, VideoSpec], options: ExportOptions
) -> dict[str, Lens]:
    lenses = corrected_lenses(header, options)
    return {
        slot: lenses.get(slot) or _lens(slot, header, options)
        for slot, spec in videos.items()
        if spec.fisheye
    }


def corrected_lenses(header: EpisodeHeader, options: ExportOptions) -> dict[str, Lens]:
    """By slot, of the cameras that are exported."""
    return {
        slot: _given_lens(fisheye, LensSource.CORRECTED)
        for slot, fisheye in options.calibration.changes(header, Kind.LENS).items()
        if slot in options.cameras_of(header.settings)
    }


def supplied_lenses(options: ExportOptions) -> dict[str, Lens]:
    fisheyes = {ANY_SENSOR: default_fisheye()} if options.reference_lens else {}
    return {
        name: _given_lens(fisheye, LensSource.SUPPLIED)
        for name, fisheye in (fisheyes | options.lenses).items()
    }


def _given_lens(fisheye: Fisheye, source: LensSource) -> Lens:
    """The maker's typical values count as the reference, however they are given."""
    typical = source_of(fisheye) is FisheyeSource.REFERENCE
    return Lens(source=LensSource.REFERENCE if typical else source, fisheye=fisheye)


def supplied_for(slot: str, serial: str, supplied: Mapping[str, T]) -> T | None:
    """Of the recipes or lenses, the one that names this camera most particularly."""
    by_name = {name.lower(): value for name, value in supplied.items()}
    names = (serial.lower(), slot, ANY_SENSOR)
    return next((by_name[name] for name in names if name in by_name), None)


def supplied_lens(slot: str, serial: str, size: Size, lenses: Mapping[str, Lens]) -> Lens | None:
    """The maker's typical lens is asked for once, and has other values for each picture size."""
    lens = supplied_for(slot, serial, lenses)
    if lens and lens.source is LensSource.REFERENCE and size_of(lens.fisheye) != size:
        return Lens(source=LensSource.REFERENCE, fisheye=default_fisheye(size))
    return lens


def _in_words(slot: str, record: CameraRecord) -> str:
    """With what a user types to supply its calibration."""
    return joined([stream_words(slot), f"({record.serial or slot})"], " ")


def _lens(slot: str, header: EpisodeHeader, options: ExportOptions) -> Lens:
    """The camera's own, or else the one that the user chose for it."""
    record, size = header.rig.cameras.get(slot, CameraRecord()), header.settings.wrist_size
    if record.own_fisheye:
        return Lens(source=LensSource.OWN, fisheye=record.own_fisheye)
    camera = _in_words(slot, record)
    if lens := supplied_lens(slot, record.serial, size, supplied_lenses(options)):
        if size_of(lens.fisheye) == size:
            return lens
        message = Text(
            "the lens supplied for {camera} has its centre at ({cx:g}, {cy:g}), so it is for "
            "another picture size; supply one in pixels of {size}",
            camera=camera,
            cx=lens.fisheye.cx,
            cy=lens.fisheye.cy,
            size=size_text(size),
        )
        raise InvalidInputError("missing_lens_calibration", message)
    message = Text(
        "{camera} was recorded with {lacks}; supply one (--lens), export the wrist cameras "
        "without undistortion (--raw-wrist), or accept the maker's typical lens "
        "(--reference-lens)",
        camera=camera,
        lacks=LACKS[record.fisheye_source],
    )
    raise InvalidInputError("missing_lens_calibration", message)


def _recipe(slot: str, record: CameraRecord, size: Size, options: ExportOptions) -> TactileRecipe:
    """The recipe frozen in the recording, or else the one supplied most particularly for it."""
    recipe = record.tactile_recipe or supplied_for(slot, record.serial, options.recipes)
    sensor = _in_words(slot, record)
    if recipe is None:
        message = Text(
            "{sensor} has no tactile recipe; supply one (--recipe), or export raw tactile images "
            "(--raw-tactile)"
        )
        raise InvalidInputError("missing_tactile_recipe", message.format(sensor=sensor))
    if recipe.source_size != size:
        message = Text(
            "the tactile recipe of {sensor} has source_size {source_size}, but its pictures are "
            "{width}x{height}",
            sensor=sensor,
            source_size=list(recipe.source_size),
            width=size[0],
            height=size[1],
        )
        raise InvalidInputError("wrong_tactile_recipe", message)
    return recipe
