"""How sharp a picture is. A value means something only beside others from the same camera."""

from collections.abc import Sequence

import numpy as np

from umi_daemon.imaging.jpeg import picture_size
from umi_daemon.model.slots import FULL_HD

SHARPEST_PERCENTILE = 90


def sharpness(jpeg: bytes) -> float | None:
    """The variance of the Laplacian, or None if the picture cannot be decoded.

    Decoding at half size is quicker, and averages out the sensor noise that would pass for detail.
    A quarter of 1920x1080 has about as many pixels to a degree, so the same limits hold for it.
    """
    import cv2  # here, as a daemon that stores no baseline never needs it

    if not jpeg:
        return None
    large = picture_size(jpeg) == FULL_HD
    reduction = cv2.IMREAD_REDUCED_GRAYSCALE_4 if large else cv2.IMREAD_REDUCED_GRAYSCALE_2
    grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), reduction)
    return None if grey is None else float(np.var(cv2.Laplacian(grey, cv2.CV_32F)))


def sharpest(values: Sequence[float]) -> float:
    """What a camera reaches in its good moments: motion and bare walls blur the others tenfold.

    A baseline and a take are both summed up this way.
    """
    return float(np.percentile(values, SHARPEST_PERCENTILE))
