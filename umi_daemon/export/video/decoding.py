"""The frame that each row shows: the nearest of those that decode.

A frame that serves several rows is decoded once. JPEG frames that no row needs are never read.
"""

import platform
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice, repeat
from typing import BinaryIO, Literal

import av
import numpy as np
from av import VideoCodecContext, VideoFrame

from umi_daemon.export.align.resample import latest, nearest
from umi_daemon.export.video.camera_job import CameraJob
from umi_daemon.export.video.planes import WARP_BATCH, Warp, from_jpeg, from_video
from umi_daemon.imaging.jpeg import normalised
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import EYE_SLOTS, Side
from umi_daemon.model.text import Text
from umi_daemon.recording.reader import read_picture

# On x86, Xvid's inverse DCT takes a quarter off a JPEG, and differs by one level at most.
IDCT = "xvid" if platform.machine() == "x86_64" else "auto"


def new_decoder(codec: Literal["h264", "mjpeg"]) -> VideoCodecContext:
    decoder = av.CodecContext.create(codec, "r")
    decoder.thread_count = 1
    # Without "explode", FFmpeg hands over half a picture without a word.
    decoder.options = {"err_detect": "explode", "idct": IDCT}
    return decoder


class RowFrames:
    """Yields a frame for each row. Afterwards `undecodable` lists those passed over."""

    def __init__(self, job: CameraJob, recording: BinaryIO) -> None:
        self.undecodable: list[int] = []
        self._job = job
        self._recording = recording
        self._stamps_ns = np.ascontiguousarray(job.frames["capture_ns"])
        self._decoder = new_decoder("h264" if job.h264 else "mjpeg")

    def __iter__(self) -> Iterator[VideoFrame]:
        return self._from_h264() if self._job.h264 else self._from_jpeg()

    def _from_jpeg(self) -> Iterator[VideoFrame]:
        spec = self._job.spec
        warp = Warp(spec) if spec.rectification else None
        runs = ((picture, len(list(rows))) for picture, rows in groupby(self._jpeg_pictures()))
        while batch := dict(islice(runs, WARP_BATCH if warp else 1)):
            frames = warp(list(batch)) if warp else [from_jpeg(p, spec) for p in batch]
            for frame, rows in zip(frames, batch.values(), strict=True):
                yield from repeat(frame, rows)

    def _jpeg_pictures(self) -> Iterator[VideoFrame]:
        shown: tuple[int, VideoFrame] | None = None
        choices = nearest(self._stamps_ns, self._job.times_ns).tolist()
        bad: set[int] = set()
        for time_ns, choice in zip(self._job.times_ns.tolist(), choices, strict=True):
            for index in self._nearest_first(choice, time_ns):
                if shown and shown[0] == index:
                    break
                if index not in bad and (picture := self._decode_jpeg(index)):
                    shown = index, picture
                    break
                bad.add(index)
            if shown is None:
                raise self._nothing_decodes()
            yield shown[1]
        self.undecodable = sorted(bad)

    def _nearest_first(self, choice: int, time_ns: int) -> Iterator[int]:
        """Every frame, in order of its distance from a time, beginning with the nearest."""
        yield choice  # which nearly always decodes, and spares the sorting
        yield from np.argsort(abs(self._stamps_ns - time_ns), kind="stable").tolist()

    def _decode_jpeg(self, index: int) -> VideoFrame | None:
        """FFmpeg seldom needs a frame repaired, which would add a twentieth to its time."""
        jpeg = self._read(index)
        return self._picture_in(jpeg) or self._picture_in(normalised(jpeg))

    def _picture_in(self, jpeg: bytes) -> VideoFrame | None:
        with suppress(av.FFmpegError):
            for picture in self._decoder.decode(av.Packet(jpeg)):
                if (picture.width, picture.height) == self._job.spec.source_size:
                    return picture
        return None

    def _from_h264(self) -> Iterator[VideoFrame]:
        pictures = self._decode_h264()
        shown, coming = next(pictures, None), next(pictures, None)
        if shown is None:
            raise self._nothing_decodes()
        right_half, frame = self._job.slot == EYE_SLOTS[Side.RIGHT], None
        for time_ns in self._job.times_ns.tolist():
            while coming and coming[0] - time_ns < time_ns - shown[0]:
                shown, coming, frame = coming, next(pictures, None), None
            frame = frame or from_video(shown[1], self._job.spec, right_half)
            yield frame

    def _decode_h264(self) -> Iterator[tuple[int, VideoFrame]]:
        """Stamps and pictures, from the keyframe before the first row."""
        width, height = self._job.spec.source_size
        keyframes = np.flatnonzero(self._job.frames["keyframe"])
        first = int(keyframes[latest(self._stamps_ns[keyframes], self._job.times_ns[:1])[0]])
        expected, spoiled = first, False
        for picture in self._feed_h264(first):
            index = picture.pts or 0
            fits = picture.height == height and picture.width in (width, 2 * width)
            spoiled = picture.is_corrupt or (spoiled and not self._job.frames["keyframe"][index])
            if fits and not spoiled and index >= expected:
                self.undecodable += range(expected, index)
                expected = index + 1
                yield int(self._stamps_ns[index]), picture
        self.undecodable += range(expected, len(self._stamps_ns))

    def _feed_h264(self, first: int) -> Iterator[VideoFrame]:
        broken = False  # what follows a damaged packet is built on it, until the next keyframe
        for index in range(first, len(self._stamps_ns)):
            if broken and not self._job.frames["keyframe"][index]:
                continue
            packet = av.Packet(self._read(index))
            packet.pts = index
            try:
                pictures, broken = self._decoder.decode(packet), False
            except av.FFmpegError:
                pictures, broken = [], True
            yield from pictures
        with suppress(av.FFmpegError):
            yield from self._decoder.decode(None)

    def _read(self, index: int) -> bytes:
        frame = self._job.frames[index]
        content = read_picture(
            self._recording, self._job.slot, frame["offset"], frame["size"], frame["crc"]
        )
        return content or b"\0"  # an empty packet would tell the decoder that the stream has ended

    def _nothing_decodes(self) -> InvalidInputError:
        width, height = self._job.spec.source_size
        problem = Text("no frame of {slot} decodes to a {width}x{height} picture")
        problem = problem.format(slot=self._job.slot, width=width, height=height)
        return InvalidInputError("missing_camera", problem)
