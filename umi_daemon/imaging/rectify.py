"""The rectification map of `deploy`, from a validated tactile recipe."""

from umi_daemon.deploy.rectify import PixelMap, recipe_map
from umi_daemon.model.calibration import TactileRecipe
from umi_daemon.model.settings import TactileOrientation


def tactile_map(recipe: TactileRecipe, orientation: TactileOrientation) -> PixelMap:
    return recipe_map(recipe.model_dump(), orientation.quarter_turns)
