"""Camera settings. Each change is refused during a take, and answers with what was read back."""

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.model.camera_settings import RigControls, SavedCameraSettings, SettingsChange
from umi_daemon.model.slots import GripperSlot
from umi_daemon.web.api import Routes

routes = Routes()


@routes.get("/camera_settings")
async def camera_settings(backpack: Backpack) -> RigControls:
    """For each gripper camera: its settings and their ranges, and what it lacks or has refused."""
    return backpack.rig.camera_settings.overview()


@routes.get("/camera_settings/file")
async def save_camera_settings(backpack: Backpack) -> SavedCameraSettings:
    """What the cameras have now, as a file for another rig. They must all be connected."""
    async with backpack.controller.between_takes():
        return await backpack.rig.camera_settings.to_save(backpack.config.device_id)


@routes.put("/camera_settings/file")
async def apply_camera_settings(backpack: Backpack, body: SavedCameraSettings) -> RigControls:
    """Replaces the settings of each slot that the file names."""
    async with backpack.controller.between_takes():
        await backpack.rig.camera_settings.apply(body)
    return await camera_settings(backpack)


@routes.patch("/camera_settings/slots/{slot}")
async def change_camera_settings(
    backpack: Backpack, slot: GripperSlot, body: SettingsChange
) -> RigControls:
    """Changes some settings of one camera: all of them, or else none."""
    async with backpack.controller.between_takes():
        await backpack.rig.camera_settings.change(slot, body.values)
    return await camera_settings(backpack)


@routes.delete("/camera_settings/slots/{slot}")
async def reset_camera_settings(backpack: Backpack, slot: GripperSlot) -> RigControls:
    """Forgets a slot's settings, and gives its camera its own defaults for them."""
    return await apply_camera_settings(backpack, SavedCameraSettings(cameras={slot: {}}))
