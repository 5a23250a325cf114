"""Decoding a gripper camera's picture, whether it came live or from a file."""

import cv2
import numpy as np
from cv2.typing import MatLike

from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.model.slots import Size


def decode(picture: bytes, *sizes: Size) -> MatLike:
    """Any other size is refused: it is another crop of the sensor, and would never rescale."""
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    bgr = cv2.imdecode(np.frombuffer(picture, np.uint8), flags) if picture else None
    if bgr is None or bgr.shape[1::-1] not in sizes:
        raise Refusal.WRONG_PICTURE.error(sizes=" / ".join(f"{x} x {y}" for x, y in sizes))
    return bgr
