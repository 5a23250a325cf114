"""What is done to a camera's picture: it is rectified, cropped and resized, in that order."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from .rectify import PixelMap, Size, lens_map, recipe_map

Image = NDArray[np.uint8]
T = TypeVar("T", bound=np.generic)


@dataclass(frozen=True)
class Preprocessing:
    """It can be called with a picture. The exporter takes the same steps on each plane of one."""

    source_size: Size
    size: Size
    crop: tuple[int, int, int, int] | None = None  # x, y, width, height; None keeps it whole
    recipe: Mapping[str, Any] | None = None
    quarter_turns: int = 0  # anticlockwise, after the recipe
    lens: Mapping[str, Any] | None = None

    def __call__(self, picture: Image) -> Image:
        if self.pixel_map is None:
            return resized(self.cropped(picture), self.size)
        return resized(np.asarray(cv2.remap(picture, *self.pixel_map, self.filter)), self.size)

    @property
    def filter(self) -> int:
        """The maker undistorts bicubically, and a policy should see the same sharpness here."""
        return cv2.INTER_CUBIC if self.lens else cv2.INTER_LINEAR

    @cached_property
    def pixel_map(self) -> PixelMap | None:
        """Rectifies and crops in one pass, and resizes as far as it can without passing over
        pixels. That leaves a whole multiple of `size` along each axis.
        """
        if self.recipe:
            whole = recipe_map(self.recipe, self.quarter_turns)
        elif self.lens:
            whole = lens_map(self.lens, self.source_size)
        else:
            return None
        (width, height), (x, y) = self.size, map(self.cropped, whole)
        size = max(x.shape[1] // width, 1) * width, max(x.shape[0] // height, 1) * height
        x, y = (np.asarray(cv2.resize(axis, size), np.float32) for axis in (x, y))
        return x, y

    def cropped(self, picture: NDArray[T], across: int = 1, down: int = 1) -> NDArray[T]:
        """Of a plane that has one sample for so many pixels. An odd last row or column goes."""
        whole = (0, 0, picture.shape[1] * across & ~1, picture.shape[0] * down & ~1)
        x, y, width, height = self.crop or whole
        return picture[y // down : (y + height) // down, x // across : (x + width) // across]


def resized(picture: Image, size: Size) -> Image:
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
