"""Video encoders. One is chosen by encoding with it, since FFmpeg lists many that cannot run."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import BinaryIO

import av
import cv2
import numpy as np
from av import VideoFrame
from av.codec.hwaccel import HWAccel
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from av.video.stream import VideoStream

from umi_daemon.export.plan.cameras import VideoSpec
from umi_daemon.export.plan.formats import Codec
from umi_daemon.export.plan.options import AUTO_ENCODER
from umi_daemon.export.video.planes import planes
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.settings import Quality
from umi_daemon.model.slots import DATASET_FPS, GRIPPER_CAMERA_SIZE, Size
from umi_daemon.model.text import Text

# Each codec's own scale of loss.
LEVELS = {
    Codec.H264: {Quality.HIGH: 20, Quality.STANDARD: 25, Quality.COMPACT: 30},
    Codec.AV1: {Quality.HIGH: 25, Quality.STANDARD: 33, Quality.COMPACT: 42},
    # On real pictures, each is at least as true as H.264's of the same name.
    Codec.JPEG: {Quality.HIGH: 1, Quality.STANDARD: 2, Quality.COMPACT: 4},
}
# Training reads frames at random, and decodes each from the keyframe before it. But keyframes are
# most of the bytes of a camera that sees little change.
KEYFRAME_INTERVALS = {Quality.HIGH: 9, Quality.STANDARD: 9, Quality.COMPACT: 30}
# For encoders that take nothing but a bit rate.
BITS_PER_PIXEL = {Quality.HIGH: 0.4, Quality.STANDARD: 0.2, Quality.COMPACT: 0.1}

PIXEL_FORMATS = {ColorRange.MPEG: "yuv420p", ColorRange.JPEG: "yuvj420p"}

TRIAL_FRAMES = KEYFRAME_INTERVALS[Quality.HIGH] + 3
TRIAL_TOLERANCE = 3  # levels
SOFTWARE_TRIAL_SIZE = (128, 96)  # only hardware is particular about sizes
NOT_BUILT = Text("PyAV's FFmpeg was built without it")


@dataclass(frozen=True)
class VideoEncoder:
    name: str
    codec: Codec
    options: dict[str, str]  # FFmpeg's, with `{level}` and `{bit_rate}` to fill in
    device: str | None = None  # if frames must be uploaded to one
    software: bool = False
    if_compact: dict[str, str] = field(default_factory=dict)  # laid over the options


# In order of preference.
ENCODERS = (
    VideoEncoder("h264_rkmpp", Codec.H264, {"rc_mode": "CQP", "qp_init": "{level}"}),
    VideoEncoder("h264_nvenc", Codec.H264, {"rc": "constqp", "qp": "{level}"}),
    VideoEncoder("h264_vaapi", Codec.H264, {"rc_mode": "CQP", "qp": "{level}"}, device="vaapi"),
    VideoEncoder("h264_v4l2m2m", Codec.H264, {"b": "{bit_rate}"}),
    VideoEncoder(
        "libx264",
        Codec.H264,
        # The fastest to write, and for training to read. Wide dead zones drop faint detail, which
        # is mostly noise, and finer colour wins the quality back in fewer bytes.
        {
            "preset": "ultrafast",
            "crf": "{level}",
            "x264-params": "deadzone-inter=32:deadzone-intra=20:chroma-qp-offset=-2",
        },
        software=True,
        # Tuned for truth, and not for the eye. Three times the time would gain only half a decibel.
        if_compact={
            "preset": "superfast",
            "tune": "psnr",
            "crf": "32",
            "x264-params": "ipratio=2:qcomp=0.8:chroma-qp-offset=-2:trellis=1:dct-decimate=0"
            ":scenecut=0:weightp=0",
        },
    ),
    VideoEncoder(
        "libsvtav1",
        Codec.AV1,
        {"preset": "12", "crf": "{level}", "svtav1-params": "lp=1"},
        software=True,
    ),
    # Each packet is an ordinary JPEG file.
    VideoEncoder("mjpeg", Codec.JPEG, {"qmin": "{level}", "qmax": "{level}"}, software=True),
)


def encode(
    frames: Iterable[VideoFrame], out: BinaryIO, spec: VideoSpec, encoder: VideoEncoder
) -> int:
    """Writes an MP4 at a constant rate from time 0, and returns the number of frames in it.

    It has no B-frames, which would break lerobot's merge.
    """
    os.environ.setdefault("SVT_LOG", "1")  # errors only; SVT-AV1 has no other switch for its banner
    width, height = spec.size
    level = LEVELS[encoder.codec][spec.quality]
    bit_rate = round(BITS_PER_PIXEL[spec.quality] * width * height * spec.fps)
    options = encoder.options | (encoder.if_compact if spec.quality is Quality.COMPACT else {})
    options = {k: v.format(level=level, bit_rate=bit_rate) for k, v in options.items()}
    hwaccel = HWAccel(encoder.device) if encoder.device else None
    with av.open(out, "w", "mp4") as container:
        stream = container.add_stream(encoder.name, spec.fps, options, hwaccel=hwaccel)
        assert isinstance(stream, VideoStream)
        context = stream.codec_context
        levels = ColorRange.JPEG if encoder.codec is Codec.JPEG else ColorRange.MPEG
        context.width, context.height, context.pix_fmt = width, height, PIXEL_FORMATS[levels]
        context.color_range, context.colorspace = levels, Colorspace.ITU601
        context.gop_size = KEYFRAME_INTERVALS[spec.quality]
        context.max_b_frames, context.thread_count = 0, 1
        step, converter = Fraction(1, spec.fps), VideoReformatter()
        for number, frame in enumerate(frames):
            frame = _in_range(frame, levels, converter)
            frame.pts, frame.time_base, frame.pict_type = number, step, PictureType.NONE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        return stream.frames


@cache
def choose_encoder(
    name: str = AUTO_ENCODER,
    codec: Codec = Codec.H264,
    size: Size = GRIPPER_CAMERA_SIZE,
    quality: Quality = Quality.STANDARD,
) -> VideoEncoder:
    """The first that works at this size. A name narrows the choice within its own codec.

    Compact videos are left to software unless hardware is named, since hardware's fixed quantiser
    spends bytes on noise, and its fixed bit rate spends them on anything.
    """
    if name not in (AUTO_ENCODER, *(encoder.name for encoder in ENCODERS)):
        known = ", ".join(encoder.name for encoder in ENCODERS)
        message = Text("the encoder {name} is unknown; use {auto} or one of {known}")
        raise ConflictError("no_encoder", message.format(name=name, auto=AUTO_ENCODER, known=known))
    candidates = [encoder for encoder in ENCODERS if encoder.codec is codec]
    suited = [each for each in candidates if each.software or quality is not Quality.COMPACT]
    for encoder in [each for each in candidates if each.name == name] or suited:
        if not (problem := trial(encoder, size)):
            return encoder
    message = Text("the encoder {name} does not work here: {problem}")
    raise ConflictError("no_encoder", message.format(name=encoder.name, problem=problem))


def trial(encoder: VideoEncoder, size: Size = GRIPPER_CAMERA_SIZE) -> str | None:
    """Encodes a few frames and reads them back. Returns what went wrong, if anything did."""
    if encoder.name not in av.codecs_available:
        return NOT_BUILT
    size = SOFTWARE_TRIAL_SIZE if encoder.software else size
    spec = VideoSpec(source_size=size, fps=DATASET_FPS, codec=encoder.codec, quality=Quality.HIGH)
    colours = [(40 + 12 * number, 100, 160) for number in range(TRIAL_FRAMES)]
    video = io.BytesIO()
    try:
        encode((_plain(colour, spec.size) for colour in colours), video, spec, encoder)
        video.seek(0)
        with av.open(video, "r") as container:
            if container.streams.video[0].codec_context.has_b_frames:
                return "it writes B-frames"
            frames = (_in_range(frame, ColorRange.MPEG) for frame in container.decode(video=0))
            seen = [[cv2.mean(plane)[0] for plane in planes(frame)] for frame in frames]
    except (av.FFmpegError, ValueError, RuntimeError, IndexError) as error:
        return str(error)
    if len(seen) != len(colours) or np.abs(np.subtract(seen, colours)).max() > TRIAL_TOLERANCE:
        return "its pictures do not read back"
    return None


def _in_range(
    frame: VideoFrame, wanted: ColorRange, converter: VideoReformatter | None = None
) -> VideoFrame:
    present = ColorRange.JPEG if frame.format.name.startswith("yuvj") else ColorRange.MPEG
    if present is wanted:
        return frame
    return (converter or VideoReformatter()).reformat(
        frame, format=PIXEL_FORMATS[wanted], src_color_range=present, dst_color_range=wanted
    )


def _plain(yuv: tuple[int, int, int], size: Size) -> VideoFrame:
    frame = VideoFrame(*size, "yuv420p")
    for plane, value in zip(planes(frame), yuv, strict=True):
        plane[:] = value
    return frame
