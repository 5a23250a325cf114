"""A camera's pictures in grey, which is all that following their motion needs."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import cv2
import numpy as np
from cv2.typing import MatLike

from umi_daemon.imaging.jpeg import normalised


def grey_jpeg(jpeg: bytes, reduction: int) -> MatLike | None:
    """`reduction` is one of OpenCV's `IMREAD_REDUCED_GRAYSCALE` modes."""
    return cv2.imdecode(np.frombuffer(normalised(jpeg), np.uint8), reduction) if jpeg else None


def grey_eye(
    packets: Iterable[bytes], eye_slots: tuple[str, ...], slot: str
) -> Iterator[tuple[int, MatLike]]:
    """One eye of the headset's H.264: the number of each packet that decodes, and its picture."""
    import av  # which is slow to import, and few takes need it here

    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    for number, content in enumerate(packets):
        packet = av.Packet(content)
        packet.pts = number
        with suppress(av.FFmpegError):  # the next keyframe mends it
            for frame in decoder.decode(packet):
                grey = np.asarray(frame.to_ndarray(format="gray"), np.uint8)
                eyes = np.array_split(grey, len(eye_slots), axis=1)
                yield frame.pts or 0, eyes[eye_slots.index(slot)]
