"""The vendor's training MCAP: one self-contained file for each episode, on the dataset's rows."""

import json
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from foxglove_schemas_protobuf.CompressedVideo_pb2 import CompressedVideo
from mcap.writer import CompressionType, Writer
from mcap_protobuf.schema import register_schema

from umi_daemon.export.align.table import (
    ACTION,
    CAPTURE_TIME,
    STATE,
    SUBTASK_INDEX,
    TRACKER_CONFIDENCE,
    Feature,
    column,
)
from umi_daemon.export.dataset import lerobot
from umi_daemon.export.dataset.contents import Contents, Member, Place
from umi_daemon.export.dataset.manifest import Entry
from umi_daemon.export.dataset.row_files import write_rows
from umi_daemon.export.dataset.staging import Draft
from umi_daemon.export.plan.options import Codec
from umi_daemon.export.plan.sources import PreparedEpisode, PreparedVideo
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.progress import Progress
from umi_daemon.model.slots import Side

MAX_IN_ROOT = 9000  # Hugging Face allows 10,000 files in a folder

# The vendor's names. Any other camera or vector goes under its own.
CAMERAS = {
    **{f"{side}_wrist": f"{side}/fisheye" for side in Side},
    **{f"{side}_tactile_left": f"{side}/tactile_1" for side in Side},
    **{f"{side}_tactile_right": f"{side}/tactile_2" for side in Side},
    **{f"head_{side}": f"head/{side}" for side in Side},
}
VECTORS = {
    STATE: ("/train/state", "taccap.train.State"),
    ACTION: ("/train/action", "taccap.train.Action"),
    TRACKER_CONFIDENCE: ("/train/tracker_confidence", "taccap.train.TrackerConfidence"),
}
CAPTURE_MODES = {
    "dual_gripper": "dual_claw",
    "dual_gripper_stereo": "dual_claw_head",
    "dual_gripper_right_eye": "dual_claw_head_right",
}
JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}


@dataclass(frozen=True)
class Channel:
    id: int
    messages: Iterator[bytes]  # one for each row


def rows_name(index: int) -> str:
    """A copy of the rows, from which the next export makes its statistics."""
    return f"meta/rows/chunk-{index // lerobot.FILES_PER_CHUNK:03d}/episode_{index:06d}.parquet"


def write(contents: Contents, draft: Draft, progress: Progress) -> None:
    for index, episode in enumerate(contents.episodes):
        progress("writing", index, len(contents.episodes))
        write_rows(contents, draft, index, rows_name(index))
        name = _file_name(episode.entry, index)
        if isinstance(episode.origin, Place):
            draft.keep(name, _file_name(episode.entry, episode.origin.index))
        else:
            _write_episode(draft.path(name), contents, episode, episode.origin)
    draft.write_json("meta/stats.json", lerobot.dataset_stats(contents))


def _file_name(entry: Entry, index: int) -> str:
    folder = "" if index < MAX_IN_ROOT else f"chunk-{index // lerobot.FILES_PER_CHUNK:03d}/"
    stretch = "" if entry.facts.stretch is None else f".stretch-{entry.facts.stretch + 1}"
    segment = "" if entry.facts.segment is None else f".{entry.facts.segment + 1}"
    return f"{folder}{entry.episode_id}{stretch}{segment}.train.mcap"


def _write_episode(path: Path, contents: Contents, episode: Member, take: PreparedEpisode) -> None:
    first_ns = round(column(episode.features, CAPTURE_TIME)[0] * 1e6) * 1000  # all it resolves
    stamps_ns = [first_ns + n * SECOND_NS // contents.settings.fps for n in range(episode.length)]
    with path.open("wb") as file, ExitStack() as videos:
        writer = Writer(file, compression=CompressionType.NONE)
        writer.start(library="umi-daemon")
        for name, values in _metadata(contents, episode, take).items():
            writer.add_metadata(name, {key: str(value) for key, value in values.items()})
        channels = [_json_channel(writer, *topic) for topic in _json_topics(episode)]
        video_schema = register_schema(writer, CompressedVideo)
        for slot, video in take.videos.items():
            camera = slot if contents.settings.robot else CAMERAS[slot]
            topic = f"/camera/{camera}/{video.spec.codec}"
            frames = videos.enter_context(closing(_frames(slot, video, stamps_ns)))
            channel_id = writer.register_channel(topic, "protobuf", video_schema)
            channels.append(Channel(channel_id, frames))
        for row, stamp_ns in enumerate(stamps_ns):
            for channel in channels:
                writer.add_message(channel.id, stamp_ns, next(channel.messages), stamp_ns, row)
        writer.finish()  # type: ignore[no-untyped-call]


def _metadata(
    contents: Contents, episode: Member, take: PreparedEpisode
) -> dict[str, dict[str, object]]:
    mode = contents.settings.capture_mode
    names = contents.vectors.get(STATE, ())
    cameras = {slot: each.model_dump(mode="json") for slot, each in episode.setup.cameras.items()}
    handheld = {
        "tcp_frame_convention": contents.options.tcp_frame,
        "headset_mount": contents.settings.mount,
    }
    return {
        "episode": {
            "episode_id": episode.entry.episode_id,
            "started_at_ms": take.header.started_wall_ns // MILLISECOND_NS,
            "capture_mode": CAPTURE_MODES.get(mode, mode),
            "task_name": take.header.task_name,
            "prompt": episode.entry.instruction,
        },
        "xense_train_mcap": {
            "timing": "fixed_rate_grid",
            "fps": contents.settings.fps,
            "rows": episode.length,
            "state_dim": len(names),
            "dimension_names": ",".join(names),
            "robot_type": contents.robot_type,
            **({} if contents.settings.robot else handheld),
        },
        "umi.train": {
            "facts": episode.entry.facts.model_dump_json(),
            "names": json.dumps(contents.vectors),
            "cameras": json.dumps(cameras),
        },
    }


def _json_topics(episode: Member) -> Iterator[tuple[str, str, list[dict[str, object]]]]:
    """Each one's topic and schema, and its message for every row."""
    scalars: list[Feature] = []
    for feature in episode.features:
        if feature.names:
            ours = (f"/train/{feature.key}", "umi.train.Vector")
            yield *VECTORS.get(feature.key, ours), [{"values": v} for v in feature.values.tolist()]
        else:
            scalars.append(feature)
    keys = [feature.key for feature in scalars]
    rows = zip(*(feature.values.tolist() for feature in scalars), strict=True)
    yield "/train/row", "umi.train.Row", [dict(zip(keys, row, strict=True)) for row in rows]
    indices = column(episode.features, SUBTASK_INDEX).astype(np.int64).tolist()
    subtasks = episode.entry.facts.subtasks
    yield (
        "/events/subtask_state",
        "umi.train.SubtaskState",
        [
            {
                "subtask_name": f"Subtask {index - indices[0] + 1}",
                "name": subtasks[index].name,
                "succeeded": subtasks[index].succeeded,
            }
            for index in indices
        ],
    )


def _json_channel(writer: Writer, topic: str, name: str, rows: list[dict[str, object]]) -> Channel:
    properties = {
        key: {"type": JSON_TYPES[type(value)]}
        | ({"items": {"type": "number"}} if isinstance(value, list) else {})
        for key, value in (rows[0] | {"grid_index": 0}).items()
    }
    schema = json.dumps({"type": "object", "properties": properties}).encode()
    channel_id = writer.register_channel(
        topic, "json", writer.register_schema(name, "jsonschema", schema)
    )
    messages = (json.dumps(row | {"grid_index": n}).encode() for n, row in enumerate(rows))
    return Channel(channel_id, messages)


def _frames(slot: str, video: PreparedVideo, stamps_ns: list[int]) -> Generator[bytes, None, None]:
    """H.264 becomes Annex B, with its parameter sets before every keyframe."""
    import av.bitstream  # slow to load, and other formats do without it

    with av.open(video.path, "r") as container:
        stream = container.streams.video[0]
        h264 = video.spec.codec is Codec.H264
        repack = av.bitstream.BitStreamFilterContext("h264_mp4toannexb" if h264 else "null", stream)
        for stamp_ns, stored in zip(stamps_ns, container.demux(stream), strict=False):
            (packet,) = repack.filter(stored)
            message = CompressedVideo(frame_id=slot, format=video.spec.codec, data=bytes(packet))
            message.timestamp.FromNanoseconds(stamp_ns)
            yield message.SerializeToString()
