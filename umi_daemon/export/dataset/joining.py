"""One video for each camera of a whole dataset, by stream copy.

Every episode begins with a keyframe and has no B-frames, so its packets can be moved anywhere.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from av import VideoStream

from umi_daemon.export.dataset.contents import Contents, Place
from umi_daemon.export.dataset.lerobot import TOLERANCE_S
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.progress import Progress
from umi_daemon.model.text import Text

NOT_JOINED = Text("{problem}; export without joining the videos")


@dataclass(frozen=True)
class VideoPart:
    label: str
    video: Path
    frames: range


def join_videos(
    contents: Contents, staging: Staging, names: Mapping[str, str], progress: Progress
) -> None:
    """`names` has each slot's file, in this dataset and in the earlier one."""
    _require_exact_times(contents)
    for done, (slot, name) in enumerate(names.items()):
        progress("joining", done, len(names))
        _join(list(_parts(contents, slot, staging.out / name)), staging.path(name), contents)


def _require_exact_times(contents: Contents) -> None:
    """lerobot adds a float32 `timestamp` to an episode's start. Far into a file, that can miss."""
    fps = contents.layout.fps
    for episode, place in zip(contents.episodes, contents.places, strict=True):
        rows = np.arange(episode.length)
        asked_s = place.first_row / fps + (rows / fps).astype(np.float32).astype(np.float64)
        true_s = (place.first_row + rows) / fps
        if np.abs(asked_s.astype(np.float32) - true_s.astype(np.float32)).max() >= TOLERANCE_S:
            problem = f"lerobot would miss frames of it {true_s[0]:.0f} s into a joined video"
            raise InvalidInputError(
                "cannot_join", NOT_JOINED.format(problem=f"{episode.entry.label}: {problem}")
            )


def _parts(contents: Contents, slot: str, earlier: Path) -> Iterator[VideoPart]:
    for episode in contents.episodes:
        if isinstance(episode.origin, Place):
            video, first = earlier, episode.origin.first_row
        else:
            video, first = episode.origin.videos[slot], 0
        yield VideoPart(episode.entry.label, video, range(first, first + episode.length))


def _join(parts: list[VideoPart], path: Path, contents: Contents) -> None:
    step, written = Fraction(1, contents.layout.fps), 0
    with av.open(path, "w", "mp4") as joined:
        with av.open(parts[0].video, "r") as first:
            template = first.streams.video[0]
            parameters = template.codec_context.extradata
            stream = joined.add_stream_from_template(template, opaque=True)
        stream.time_base, stream.codec_context.bit_rate = step, 0  # not the first part's rate
        for video, run in groupby(parts, lambda part: part.video):
            with av.open(video, "r") as source:
                for part in run:
                    if source.streams.video[0].codec_context.extradata != parameters:
                        raise _unlike(parts[0], part)
                    for packet in _packets(source, part.frames, step):
                        packet.stream, packet.time_base = stream, step
                        packet.pts, packet.dts, packet.duration = written, written, 1
                        joined.mux_one(packet)
                        written += 1


def _packets(
    source: av.container.InputContainer, frames: range, step: Fraction
) -> Iterator["av.Packet[VideoStream]"]:
    stream = source.streams.video[0]
    assert stream.time_base
    source.seek(round(frames.start * step / stream.time_base), stream=stream)
    for _, packet in zip(frames, source.demux(stream), strict=False):
        yield packet


def _unlike(first: VideoPart, other: VideoPart) -> InvalidInputError:
    problem = f"{first.label} and {other.label} were encoded with different quality or encoders"
    return InvalidInputError("cannot_join", NOT_JOINED.format(problem=problem))
