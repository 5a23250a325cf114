"""The settings of the grippers' cameras. They are kept by slot, since a camera forgets its own."""

import asyncio
import logging
from collections.abc import Mapping
from pathlib import Path

from umi_daemon.devices.cameras.hub import Cameras
from umi_daemon.model.camera_settings import (
    MODE_OF,
    CameraControls,
    RigControls,
    SavedCameraSettings,
    Setting,
)
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.files import read_json, write_json
from umi_daemon.model.names import stream_words
from umi_daemon.model.slots import GripperSlot
from umi_daemon.model.text import Text, joined

FILE = "camera_settings.json"

NOT_ADJUSTABLE = {
    "offline": Text("No pictures come from {camera}. Check its cable."),
    "stream": Text("Change the settings of {camera} at the server that streams it."),
    "unused": Text("Choose a task that is recorded with the grippers first."),
}

log = logging.getLogger(__name__)


class RigCameraSettings:
    """All but `overview` talk to the cameras, so call them one at a time, and between takes."""

    def __init__(self, folder: Path, cameras: Cameras) -> None:
        self._file, self._cameras = folder / FILE, cameras
        self._stored = (
            read_json(self._file, SavedCameraSettings).cameras if self._file.exists() else {}
        )
        cameras.asked.update(self._stored.items())

    def overview(self) -> RigControls:
        return RigControls(cameras={slot: self._cameras.controls(slot) for slot in GripperSlot})

    async def to_save(self, backpack: str) -> SavedCameraSettings:
        """All that the cameras have, asked for or not: another rig's defaults may differ."""
        await asyncio.gather(*map(self._refresh, GripperSlot))
        cameras = self.overview().cameras
        on_usb = {slot: each for slot, each in cameras.items() if each.state != "stream"}
        for slot, camera in (on_usb or cameras).items():
            _require_adjustable(slot, camera)
        values = {slot: _present(camera) for slot, camera in on_usb.items()}
        return SavedCameraSettings(saved_from=backpack, cameras=values)

    async def change(self, slot: GripperSlot, values: Mapping[Setting, int]) -> None:
        """All of them, or else none."""
        await self._refresh(slot)
        before = self._cameras.controls(slot)
        _require_adjustable(slot, before)
        had = _present(before)
        # A value that outlasted its mode would not hold after the next plugging.
        modes = {mode: had[mode] for each in values if (mode := MODE_OF.get(each)) in had}
        asked = modes | before.asked | dict(values)
        try:
            await self._cameras.adjust(slot, asked)
            after = self._cameras.controls(slot)
            _require_taken(slot, after, values)
            locked = [setting for setting, control in after.controls.items() if control.locked]
            await self._store({slot: {s: value for s, value in asked.items() if s not in locked}})
        except Exception:
            restored = {each: had[each] for each in asked if each in had}
            await self._cameras.adjust(slot, restored, dropped=asked.keys() - restored.keys())
            raise
        finally:
            await self._refresh(slot)

    async def apply(self, settings: SavedCameraSettings) -> None:
        """Replaces those of each slot that it names. A camera that is away gets them later."""
        before = self._stored
        await self._store(settings.cameras)
        async with asyncio.TaskGroup() as cameras:
            for slot, asked in settings.cameras.items():
                dropped = before.get(slot, {}).keys() - asked.keys()
                cameras.create_task(self._cameras.adjust(slot, asked, dropped))

    async def _refresh(self, slot: GripperSlot) -> None:
        """Applies what is stored, and reads all back: another program may have changed some."""
        await self._cameras.adjust(slot, self._stored.get(slot, {}))

    async def _store(self, changed: Mapping[GripperSlot, dict[Setting, int]]) -> None:
        stored = {slot: asked for slot, asked in {**self._stored, **changed}.items() if asked}
        await asyncio.to_thread(write_json, self._file, SavedCameraSettings(cameras=stored))
        self._stored = stored
        log.info(
            "Stored camera settings: %s", SavedCameraSettings(cameras=changed).model_dump_json()
        )


def _present(camera: CameraControls) -> dict[Setting, int]:
    return {name: each.value for name, each in camera.controls.items() if not each.locked}


def _require_adjustable(slot: str, camera: CameraControls) -> None:
    if why_not := NOT_ADJUSTABLE.get(camera.state):
        raise ConflictError("camera_not_adjustable", why_not.format(camera=stream_words(slot)))


def _require_taken(slot: str, camera: CameraControls, values: Mapping[Setting, int]) -> None:
    _require_adjustable(slot, camera)
    if unmet := [each for each in camera.unmet if each.setting in values]:
        named = (joined([each.setting.value, each.message], ": ") for each in unmet)
        why = joined(named, "; ") if len(values) > 1 else unmet[0].message
        message = Text(
            "Nothing was changed on {camera}: {why}.", camera=stream_words(slot), why=why
        )
        raise ConflictError("setting_refused", message)
