"""Which feeds a viewer gets, and each one's share of the bandwidth."""

from collections.abc import Mapping
from dataclasses import dataclass

from umi_daemon.devices.rig import Rig
from umi_daemon.model.calibration import TactileRecipe
from umi_daemon.model.settings import CameraFormat, CaptureSettings
from umi_daemon.model.slots import EYE_SLOTS, TACTILE_SLOTS, WRIST_SLOTS

FPS = 15
BITS_PER_S = 14_500_000  # for all feeds together; headers fit in the rest of 15 Mbit/s
MAX_FULL_WIDTH = 800  # no tile is wider, so a larger camera is halved too

TACTILE_WEIGHT = 1
HALF_SIZE_WEIGHT = 2
FULL_SIZE_WEIGHT = 6  # the operator judges the wrist cameras' focus by these


@dataclass(frozen=True)
class FeedPlan:
    halved: bool
    recipe: TactileRecipe | None
    picture_bytes: int  # its share of one refresh


def current_feeds(rig: Rig, settings: CaptureSettings) -> dict[str, FeedPlan]:
    if settings.robot:  # whatever its cameras are called, none is a gripper's or the headset's
        return plan_feeds(settings.cameras, {}, handheld=False)
    serials = rig.cameras.serials()
    recipes = {slot: rig.calibration.recipe(serial) for slot, serial in serials.items()}
    return plan_feeds(settings.cameras, recipes)


def plan_feeds(
    cameras: Mapping[str, CameraFormat],
    recipes: Mapping[str, TactileRecipe | None],
    handheld: bool = True,
) -> dict[str, FeedPlan]:
    weights = {
        slot: _weight(slot if handheld else None, camera) for slot, camera in cameras.items()
    }
    bytes_per_weight = BITS_PER_S // 8 // FPS // max(sum(weights.values()), 1)
    return {
        slot: FeedPlan(
            halved=weight != FULL_SIZE_WEIGHT or cameras[slot].width > MAX_FULL_WIDTH,
            recipe=recipes.get(slot),
            picture_bytes=weight * bytes_per_weight,
        )
        for slot, weight in weights.items()
    }


def _weight(slot: str | None, camera: CameraFormat) -> int:
    if slot in TACTILE_SLOTS:
        return TACTILE_WEIGHT
    if slot in WRIST_SLOTS.values():
        return FULL_SIZE_WEIGHT
    if slot in EYE_SLOTS.values() or camera.width > MAX_FULL_WIDTH:
        return HALF_SIZE_WEIGHT
    return FULL_SIZE_WEIGHT
