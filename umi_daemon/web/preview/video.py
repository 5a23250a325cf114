"""The headset's H.264 as half-size pictures of its eyes. It blocks, and belongs to one thread."""

from collections.abc import Sequence
from contextlib import suppress

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from cv2.typing import MatLike

from umi_daemon.model.samples import VideoPacket


class VideoDecoder:
    def __init__(self) -> None:
        self._codec = av.CodecContext.create("h264", "r")
        self._codec.thread_count = 1
        self._scaler = VideoReformatter()

    def newest_eyes(self, packets: Sequence[VideoPacket]) -> dict[str, MatLike]:
        """Every packet has to be decoded, but only the last picture is halved and split."""
        newest = None
        for packet in packets:
            with suppress(av.FFmpegError):  # the next keyframe mends it
                for frame in self._codec.decode(av.Packet(packet.data)):
                    newest = frame
        if newest is None:
            return {}
        width, height = newest.width // 2, newest.height // 2
        half = self._scaler.reformat(newest, width, height, "bgra", threads=1)
        slots = packets[-1].eye_slots
        return dict(zip(slots, np.array_split(half.to_ndarray(), len(slots), axis=1), strict=True))
