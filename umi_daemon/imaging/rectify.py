"""The rectification maps of `deploy`, from validated calibrations."""

from umi_daemon.deploy.rectify import PixelMap, lens_map, recipe_map
from umi_daemon.model.calibration import Fisheye, TactileRecipe
from umi_daemon.model.settings import TactileOrientation
from umi_daemon.model.slots import Size


def tactile_map(recipe: TactileRecipe, orientation: TactileOrientation) -> PixelMap:
    return recipe_map(recipe.model_dump(), orientation.quarter_turns)


def fisheye_map(fisheye: Fisheye, size: Size) -> PixelMap:
    return lens_map(fisheye.model_dump(), size)
