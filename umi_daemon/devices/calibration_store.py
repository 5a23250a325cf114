"""The calibration kept on the backpack: `rig.json`, tactile recipes, and the zeros in doubt."""

import logging
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, PositiveFloat, field_validator, model_validator

from umi_daemon.devices.grippers.zeros import ZerosInDoubt
from umi_daemon.devices.kept_lenses import KeptLens
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.calibration import (
    OpenWidthMm,
    TactileRecipe,
    TcpOffset,
    default_tcp_offsets,
    size_of,
    source_of,
)
from umi_daemon.model.errors import UmiError
from umi_daemon.model.files import read_json, write_json
from umi_daemon.model.latency import LatencyMs
from umi_daemon.model.poses import Pose
from umi_daemon.model.slots import (
    FULL_HD,
    GRIPPER_CAMERA_SIZE,
    WRIST_SIZES,
    Side,
    Size,
    at_size,
    size_text,
)
from umi_daemon.model.status import GripperStatus, StoredLens

Slot = Annotated[Identifier, AfterValidator(str.lower)]  # or `Left_Wrist` would be ignored
CameraName = Annotated[str, AfterValidator(str.strip)]

log = logging.getLogger(__name__)


def _serial_at_size(key: str) -> str:
    """As `at_size` writes it. Any other would be ignored without a word."""
    serial, slash, size = key.partition("/")
    if not serial or (slash and size.lower() != size_text(FULL_HD)):
        raise ValueError("give a serial, and add /1920x1080 for pictures of that size")
    return key


SerialAtSize = Annotated[CameraName, AfterValidator(_serial_at_size)]


def _as_written(serial: str, keys: Iterable[str]) -> str:
    """The first key that names this device, in whatever letter case, or else its own serial."""
    wanted = serial.strip().casefold()
    return next((key for key in keys if key.strip().casefold() == wanted), serial)


class RigCalibration(Model):
    tracker_sides: dict[Identifier, Side] = {}  # by serial
    camera_latencies_ms: dict[CameraName, LatencyMs] = {}  # by `camera_names`
    latencies_ms: dict[Slot, LatencyMs] = {}  # until the camera in that slot is known
    sharpness_baselines: dict[SerialAtSize, PositiveFloat] = {}  # by camera
    tcp_offsets: dict[Side, TcpOffset] = {}  # only where a tracker's mount is not the maker's
    open_widths_mm: dict[str, OpenWidthMm] = {}  # by serial
    lenses: dict[SerialAtSize, KeptLens] = {}  # by gripper, if its firmware has no room

    @model_validator(mode="before")
    @classmethod
    def _without_empty_tables(cls, tables: object) -> object:
        """A newer version writes its own too, and this one must still start after a rollback."""
        if isinstance(tables, dict):
            return {name: table for name, table in tables.items() if table != {}}
        return tables

    @field_validator("lenses")
    @classmethod
    def _are_of_their_size(cls, lenses: dict[str, KeptLens]) -> dict[str, KeptLens]:
        for key, lens in lenses.items():
            size = FULL_HD if "/" in key else GRIPPER_CAMERA_SIZE
            if size_of(lens.fisheye) != size:
                raise ValueError(f"{key} has a centre that does not fit {size_text(size)}")
        return lenses

    @field_validator("open_widths_mm")
    @classmethod
    def _name_each_gripper_once(cls, widths_mm: dict[str, float]) -> dict[str, float]:
        named = set()
        for key in widths_mm:
            serial = key.strip().casefold()
            if serial in ("", *Side):
                raise ValueError(f"'{key}' is not a gripper's serial; `umi doctor` shows those")
            if serial in named:
                raise ValueError(f"{key} is there twice; keep one")
            named.add(serial)
        return widths_mm


def holds_calibration(folder: Path) -> bool:
    """It blocks."""
    return any(any(folder.glob(each)) for each in ("rig.json", "tactile/*", "zero_in_doubt/*"))


class CalibrationStore:
    """Reading and writing block. `rig` and `recipe` answer from memory."""

    def __init__(self, folder: Path) -> None:
        self._rig_file = folder / "rig.json"
        self._recipe_folder = folder / "tactile"
        self._lock = threading.RLock()
        self._recipe_folder.mkdir(parents=True, exist_ok=True)
        self._loaded_versions: dict[Path, int] = {}
        self._recipes: dict[str, TactileRecipe] = {}
        self.rig = RigCalibration()
        self.zeros_in_doubt = ZerosInDoubt(folder / "zero_in_doubt")
        self._load()

    @property
    def tcp_offsets(self) -> dict[Side, Pose]:
        return default_tcp_offsets() | self.rig.tcp_offsets

    @property
    def is_blank(self) -> bool:
        return not self._recipes and not any(table for _, table in self.rig)

    def recipe(self, serial: str) -> TactileRecipe | None:
        return self._recipes.get(serial.casefold())

    def latency_ms(self, slot: str, camera: str) -> float | None:
        rig = self.rig
        measured = {name.casefold(): ms for name, ms in rig.camera_latencies_ms.items()}
        return rig.latencies_ms.get(slot.lower(), measured.get(camera.casefold()))

    def store_latencies(self, cameras: Mapping[str, str], measured_ms: Mapping[str, float]) -> None:
        """For `cameras`, given by slot: what was measured, or else what their slots still hold."""

        def change(tables: dict[str, Any]) -> None:
            for slot, camera in cameras.items():
                ms = measured_ms.get(slot, tables["latencies_ms"].pop(slot.lower(), None))
                if ms is not None:
                    stored = tables["camera_latencies_ms"]
                    stored[_as_written(camera, stored)] = ms

        self._change_rig(change)

    def sharpness_baseline(self, serial: str, wrist_size: Size) -> float | None:
        baselines = self.rig.sharpness_baselines
        return baselines.get(_as_written(at_size(serial, wrist_size), baselines))

    def store_sharpness(self, serial: str, wrist_size: Size, baseline: float) -> None:
        self._store("sharpness_baselines", at_size(serial, wrist_size), baseline)

    def kept_lens(self, gripper: GripperStatus, size: Size) -> KeptLens | None:
        lenses = self.rig.lenses
        return lenses.get(_as_written(at_size(gripper.serial, size), lenses))

    def with_kept_lenses(self, gripper: GripperStatus) -> GripperStatus:
        for size in WRIST_SIZES if gripper.connected else ():
            if (kept := self.kept_lens(gripper, size)) and kept.outranks(gripper.lens(size)):
                lens = StoredLens(source=source_of(kept.fisheye), fisheye=kept.fisheye)
                gripper = gripper.with_lens(size, lens)
        return gripper

    def keep_lens(self, serial: str, size: Size, lens: KeptLens | None) -> None:
        """None forgets it."""
        self._store("lenses", at_size(serial, size), lens)

    def open_width_mm(self, serial: str) -> float | None:
        """None unless this gripper was measured."""
        widths_mm = self.rig.open_widths_mm
        return widths_mm.get(_as_written(serial, widths_mm))

    def store_open_width(self, serial: str, width_mm: float | None) -> None:
        """None goes back to the maker's."""
        self._store("open_widths_mm", serial, width_mm)

    def _store(self, table: str, key: str, value: object) -> None:
        """None takes it out."""

        def change(tables: dict[str, Any]) -> None:
            stored = tables[table]
            if value is None:
                stored.pop(_as_written(key, stored), None)
            else:
                stored[_as_written(key, stored)] = value

        self._change_rig(change)

    def store_recipe(self, serial: str, recipe: TactileRecipe) -> None:
        """Replaces the sensor's file, in whatever letter case that was named."""
        with self._lock:
            known = (p for p in self._recipe_files() if p.stem.casefold() == serial.casefold())
            write_json(next(known, self._recipe_folder / f"{serial}.json"), recipe)
            self._recipes = self._recipes | {serial.casefold(): recipe}

    def add_to_rig(self, table: str, entries: Mapping[str, object]) -> None:
        self._change_rig(lambda tables: tables[table].update(entries))

    def _change_rig(self, change: Callable[[dict[str, Any]], None]) -> None:
        """Keeps the rest of the file. One that was edited wrongly is refused, not overwritten."""
        with self._lock:
            tables = {name: dict(table) for name, table in self._read_rig()}
            change(tables)
            rig = RigCalibration.model_validate(tables)
            write_json(self._rig_file, rig)
            self.rig = rig

    def reload(self) -> None:
        """Picks up files changed by hand. After a wrong edit, the last good values stay in use."""
        try:
            self._load()
        except (UmiError, OSError) as error:
            log.error("Calibration not reloaded: %s", error)

    def _load(self) -> None:
        with self._lock:
            recipe_files = self._recipe_files()
            files = [path for path in (self._rig_file, *recipe_files) if path.exists()]
            versions = {path: path.stat().st_ctime_ns for path in files}
            if versions == self._loaded_versions:
                return
            self._loaded_versions = versions
            recipes = {
                path.stem.casefold(): read_json(path, TactileRecipe) for path in recipe_files
            }
            self.rig = self._read_rig()
            self._recipes = recipes

    def _read_rig(self) -> RigCalibration:
        stored = self._rig_file.exists()
        return read_json(self._rig_file, RigCalibration) if stored else RigCalibration()

    def _recipe_files(self) -> list[Path]:
        return sorted(self._recipe_folder.glob("[!.]*.[jJ][sS][oO][nN]"))
