"""What a worker does with a camera job. It holds a few frames at a time, however long the take."""

from collections.abc import Iterator
from os import SEEK_END
from typing import BinaryIO

import cv2
import numpy as np
from av import VideoFrame

from umi_daemon.export.video.camera_job import CameraJob, Transcoded
from umi_daemon.export.video.decoding import RowFrames
from umi_daemon.export.video.encoders import choose_encoder, encode
from umi_daemon.export.video.planes import rgb_histogram

SAMPLE_EVERY = 10  # rows, for the colour statistics


def transcode(job: CameraJob, recording: BinaryIO, out: BinaryIO) -> Transcoded:
    """Both files need only seek, so they may be remote or in memory."""
    cv2.setNumThreads(1)  # there is a worker for each core already
    encoder = choose_encoder(job.encoder, job.spec.codec, job.spec.size, job.spec.quality)
    frames = RowFrames(job, recording)
    histogram = np.zeros((3, 256), np.int64)

    def sampled() -> Iterator[VideoFrame]:
        for row, frame in enumerate(frames):
            if row % SAMPLE_EVERY == 0:
                histogram[:] += rgb_histogram(frame)
            yield frame

    count = encode(sampled(), out, job.spec, encoder)
    return Transcoded(
        encoder=encoder.name,
        frames=count,
        size_bytes=out.seek(0, SEEK_END),
        undecodable=frames.undecodable,
        sampled_frames=len(job.times_ns[::SAMPLE_EVERY]),
        histogram=histogram.tolist(),
    )
