"""From a decoded picture to the encoder's, without leaving planar YUV.

MJPEG is full range and usually 4:2:2. Video is limited range and 4:2:0. Both are BT.601.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace
from cv2.typing import MatLike
from numpy.typing import NDArray

from umi_daemon.deploy.pictures import Preprocessing, resized
from umi_daemon.export.plan.cameras import VideoSpec

Plane = NDArray[np.uint8]
Range = tuple[float, float]

WARP_BATCH = 4

# Gain and offset from full range to limited.
LUMA_RANGE = (219 / 255, 16.0)
CHROMA_RANGE = (224 / 255, 128 * 31 / 255)
NARROWED = (LUMA_RANGE, CHROMA_RANGE, CHROMA_RANGE)
SAME_RANGE = (1.0, 0.0)
# Limited-range Y, U, V, 1 to red, green and blue.
TO_RGB = np.array(
    [
        [1.16438, 0, 1.59603, -222.921],
        [1.16438, -0.39176, -0.81297, 135.576],
        [1.16438, 2.01723, 0, -276.836],
    ]
)
# BT.709's U, V, 1 to what BT.601 adds to Y (plus 128), and to its U and V.
FROM_BT709 = np.array(
    [[0.09931, 0.19170, 90.751], [0.98985, -0.11065, 15.462], [-0.07245, 0.98340, 11.398]]
)


def planes(frame: VideoFrame) -> list[Plane]:
    """Views of the frame's own memory."""
    return [
        np.ndarray(
            (plane.height, plane.width), np.uint8, memoryview(plane), 0, (plane.line_size, 1)
        )
        for plane in frame.planes
    ]


def preprocessing_of(spec: VideoSpec) -> Preprocessing:
    return Preprocessing(
        source_size=spec.source_size,
        size=spec.size,
        crop=spec.crop,
        recipe=spec.recipe.model_dump() if spec.recipe else None,
        quarter_turns=spec.orientation.quarter_turns,
        lens=spec.fisheye.model_dump() if spec.fisheye else None,
    )


def from_jpeg(picture: VideoFrame, spec: VideoSpec) -> VideoFrame:
    return _fitted(picture.reformat(format=_layout(picture)), spec, NARROWED)


def from_video(picture: VideoFrame, spec: VideoSpec, right_half: bool) -> VideoFrame:
    """One eye of the headset's picture."""
    if picture.color_range == ColorRange.JPEG or picture.format.name != "yuv420p":
        picture = picture.reformat(
            format="yuv420p",
            src_color_range=ColorRange(picture.color_range),
            dst_color_range=ColorRange.MPEG,
        )
    frame = VideoFrame(*spec.whole_size, "yuv420p")
    for both, eye in zip(planes(picture), planes(frame), strict=True):
        width = eye.shape[1]
        eye[:] = both[:, -width:] if right_half else both[:, :width]
    if picture.colorspace == Colorspace.ITU709:
        _from_bt709(*planes(frame))
    return frame if spec.size == spec.whole_size else _fitted(frame, spec, [SAME_RANGE] * 3)


def _fitted(picture: VideoFrame, spec: VideoSpec, ranges: Sequence[Range]) -> VideoFrame:
    """Cropped and resized."""
    steps, frame = (
        Preprocessing(spec.source_size, spec.size, spec.crop),
        VideoFrame(*spec.size, "yuv420p"),
    )
    for plane, out, levels in zip(planes(picture), planes(frame), ranges, strict=True):
        across, down = round(picture.width / plane.shape[1]), round(picture.height / len(plane))
        _fill(out, steps.cropped(plane, across, down), levels)
    return frame


def _fill(out: Plane, plane: Plane, levels: Range) -> None:
    """Resizes by area. OpenCV is ten times as quick at halving both sides as at any other ratio."""
    (height, width), (gain, offset) = out.shape, levels
    while len(plane) % (2 * height) == plane.shape[1] % (2 * width) == 0:
        plane = resized(plane, (plane.shape[1] // 2, len(plane) // 2))
    if plane.shape == (2 * height, width):  # as 4:2:2 chroma is
        cv2.addWeighted(plane[::2], gain / 2, plane[1::2], gain / 2, offset, out)
    elif plane.shape == out.shape:
        cv2.convertScaleAbs(plane, out, gain, offset)
    else:
        cv2.convertScaleAbs(resized(plane, (width, height)), out, gain, offset)


def _from_bt709(luma: Plane, u: Plane, v: Plane) -> None:
    """In place. FFmpeg's own conversion goes through RGB and comes out up to 6 levels off."""
    lift, u[:], v[:] = cv2.split(cv2.transform(cv2.merge([u, v]), FROM_BT709))
    lift = cv2.resize(lift, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    cv2.addWeighted(luma, 1, lift, 1, -128, luma)


class Warp:
    """Rectifies JPEG pictures straight to 4:2:0. What lies outside the source is black.

    Finding a pixel costs OpenCV far more than blending it, so four pictures go through each remap
    as the channels of one. The maps stay float32, which OpenCV 5 reads faster than fixed point.
    """

    def __init__(self, spec: VideoSpec) -> None:
        steps = preprocessing_of(spec)
        assert steps.pixel_map
        self._size, self._luma_filter = spec.size, steps.filter
        # A chroma sample lies in the middle of the pixels that it covers, in source and output.
        x, y = (cv2.resize(axis, None, fx=0.5, fy=0.5) for axis in steps.pixel_map)
        x, y = (_stacked(axis, spec.size[0] // 2) for axis in (x, y))
        across, down = ((axis - np.float32(0.5)) / np.float32(2) for axis in (x, y))
        self._luma_map = [_stacked(axis, spec.size[0]) for axis in steps.pixel_map]
        self._chroma_maps = {"yuvj422p": [across, y], "yuvj420p": [across, down]}

    def __call__(self, pictures: Sequence[VideoFrame]) -> list[VideoFrame]:
        """Takes up to `WARP_BATCH` pictures."""
        layout = _layout(pictures[0])
        luma = (self._luma_map, self._luma_filter, 0, LUMA_RANGE)
        chroma = (self._chroma_maps[layout], cv2.INTER_LINEAR, 128, CHROMA_RANGE)
        sources = [planes(picture.reformat(format=layout)) for picture in pictures]
        sources += sources[:1] * (WARP_BATCH - len(pictures))
        frames = [VideoFrame(*self._size, "yuv420p") for _ in pictures]
        outputs = [planes(frame) for frame in frames]
        for plane, (pixel_map, blending, black, narrowing) in enumerate((luma, chroma, chroma)):
            stack = cv2.merge([source[plane] for source in sources])
            x, y = pixel_map
            stack = cv2.remap(stack, x, y, blending, borderValue=(black,) * WARP_BATCH)
            # Splitting straight into the frames is several times slower, as their rows are padded.
            for warped, output in zip(cv2.split(stack), outputs, strict=False):
                _fill(output[plane], np.asarray(warped), narrowing)
        return frames


def _stacked(axis: MatLike, width: int) -> NDArray[np.float32]:
    """Puts all the samples of a pixel one above the other, as rows are quick to average."""
    samples = np.asarray(axis, np.float32).reshape(len(axis), width, -1)
    return np.ascontiguousarray(samples.swapaxes(1, 2).reshape(-1, width))


def _layout(picture: VideoFrame) -> str:
    """Rarer ones, such as 4:4:4 or grey, are first brought to 4:2:0."""
    return "yuvj422p" if picture.format.name == "yuvj422p" else "yuvj420p"


def rgb_histogram(frame: VideoFrame) -> NDArray[np.int64]:
    """Of every fourth pixel each way, which is about how lerobot thins its own samples."""
    luma, u, v = planes(frame)
    rgb = cv2.transform(np.dstack([luma[::4, ::4], u[::2, ::2], v[::2, ::2]]), TO_RGB)
    counts = [cv2.calcHist([rgb], [channel], None, [256], [0, 256]) for channel in range(3)]
    return np.array(counts, np.int64).reshape(3, 256)
