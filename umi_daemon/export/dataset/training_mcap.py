"""The vendor's training MCAP: one self-contained file for each episode, on the dataset's rows."""

import json
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

import numpy as np
from foxglove_schemas_protobuf.CompressedVideo_pb2 import CompressedVideo
from mcap.reader import NonSeekingReader, make_reader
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
from umi_daemon.export.dataset.contents import Contents, DatasetEpisode, Place, Prepared
from umi_daemon.export.dataset.manifest import Entry
from umi_daemon.export.dataset.row_files import spare_rows_name, write_rows
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.plan.formats import Codec
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.progress import Progress
from umi_daemon.model.slots import Side

MAX_IN_ROOT = 9000  # Hugging Face allows 10,000 files in a folder
HELD_OUT = "val/"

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

rows_name = spare_rows_name


def picture_names(entry: Entry, index: int) -> list[str]:
    return [_file_name(entry, index, entry.held_out)]


def write(contents: Contents, staging: Staging, progress: Progress) -> None:
    for index, episode in enumerate(contents.episodes):
        progress("writing", index, len(contents.episodes))
        write_rows(contents, staging, index, rows_name(index))
        entry, origin = episode.entry, episode.origin
        name = _file_name(entry, index, entry.held_out)
        if not isinstance(origin, Place):
            _write_prepared(staging.path(name), contents, episode, origin)
            continue
        old_name = origin.file(entry, _file_name(entry, origin.index, origin.held_out))
        if episode.relabelled:
            with staging.old_file(old_name) as old:
                _write_relabelled(staging.path(name), contents, episode, old)
        else:
            staging.keep(name, old_name)


def _file_name(entry: Entry, index: int, held_out: bool) -> str:
    side = HELD_OUT if held_out else ""
    folder = "" if index < MAX_IN_ROOT else f"chunk-{index // lerobot.FILES_PER_CHUNK:03d}/"
    stretch = "" if entry.facts.stretch is None else f".stretch-{entry.facts.stretch + 1}"
    segment = "" if entry.facts.segment is None else f".{entry.facts.segment + 1}"
    return f"{side}{folder}{entry.episode_id}{stretch}{segment}.train.mcap"


def _write_prepared(
    path: Path, contents: Contents, episode: DatasetEpisode, prepared: Prepared
) -> None:
    stamps_ns, codec = _stamps_ns(episode, contents.layout.fps), contents.layout.codec
    with ExitStack() as videos:
        cameras = [
            videos.enter_context(closing(_frames(slot, video, codec, stamps_ns)))
            for slot, video in prepared.videos.items()
        ]
        started_at_ms = prepared.started_wall_ns // MILLISECOND_NS
        frames = chain.from_iterable(zip(*cameras, strict=True))
        _write_episode(path, contents, episode, started_at_ms, frames)


def _write_relabelled(path: Path, contents: Contents, episode: DatasetEpisode, old: Path) -> None:
    """The file holds its labels, so it is written again around the same pictures."""
    with old.open("rb") as file:
        metadata = {record.name: record.metadata for record in make_reader(file).iter_metadata()}
        file.seek(0)
        messages = NonSeekingReader(file, validate_crcs=True).iter_messages(log_time_order=False)
        frames = (each.data for _, on, each in messages if on.topic.startswith("/camera/"))
        _write_episode(path, contents, episode, int(metadata["episode"]["started_at_ms"]), frames)


def _write_episode(
    path: Path,
    contents: Contents,
    episode: DatasetEpisode,
    started_at_ms: int,
    frames: Iterator[bytes],
) -> None:
    """`frames` has every camera's message for the first row, then for the second, and so on."""
    layout = contents.layout
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType.NONE)
        writer.start(library="umi-daemon")
        for name, values in _metadata(contents, episode, started_at_ms).items():
            writer.add_metadata(name, {key: str(value) for key, value in values.items()})
        channels = dict(_json_channel(writer, *topic) for topic in _json_topics(episode))
        video_schema = register_schema(writer, CompressedVideo)
        for slot in episode.entry.videos:
            camera = CAMERAS[slot] if layout.handheld else slot
            topic = f"/camera/{camera}/{layout.codec}"
            channels[writer.register_channel(topic, "protobuf", video_schema)] = frames
        for row, stamp_ns in enumerate(_stamps_ns(episode, layout.fps)):
            for channel, messages in channels.items():
                writer.add_message(channel, stamp_ns, next(messages), stamp_ns, row)
        writer.finish()  # type: ignore[no-untyped-call]


def _stamps_ns(episode: DatasetEpisode, fps: int) -> list[int]:
    first_ns = round(column(episode.features, CAPTURE_TIME)[0] * 1e6) * 1000  # all it resolves
    return [first_ns + row * SECOND_NS // fps for row in range(episode.length)]


def _metadata(
    contents: Contents, episode: DatasetEpisode, started_at_ms: int
) -> dict[str, dict[str, object]]:
    mode = episode.setup.capture_mode or ""
    names = contents.vectors.get(STATE, ())
    cameras = {slot: each.model_dump(mode="json") for slot, each in episode.setup.cameras.items()}
    handheld = {
        "tcp_frame_convention": contents.layout.rows.tcp_frame,
        "headset_mount": episode.setup.mount,
    }
    return {
        "episode": {
            "episode_id": episode.entry.episode_id,
            "started_at_ms": started_at_ms,
            "capture_mode": CAPTURE_MODES.get(mode, mode),
            "task_name": episode.entry.facts.task,
            "prompt": episode.entry.instruction,
        },
        "xense_train_mcap": {
            "timing": "fixed_rate_grid",
            "fps": contents.layout.fps,
            "rows": episode.length,
            "state_dim": len(names),
            "dimension_names": ",".join(names),
            "robot_type": contents.layout.robot_type,
            **(handheld if contents.layout.handheld else {}),
        },
        "umi.train": {
            "facts": episode.entry.facts.model_dump_json(),
            "names": json.dumps(contents.vectors),
            "cameras": json.dumps(cameras),
        },
    }


def _json_topics(episode: DatasetEpisode) -> Iterator[tuple[str, str, list[dict[str, object]]]]:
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


def _json_channel(
    writer: Writer, topic: str, name: str, rows: list[dict[str, object]]
) -> tuple[int, Iterator[bytes]]:
    """Its id, and its message for each row."""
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
    return channel_id, messages


def _frames(
    slot: str, video: Path, codec: Codec, stamps_ns: list[int]
) -> Generator[bytes, None, None]:
    """H.264 becomes Annex B, with its parameter sets before every keyframe."""
    import av.bitstream  # slow to load, and other formats do without it

    with av.open(video, "r") as container:
        stream = container.streams.video[0]
        h264 = codec is Codec.H264
        repack = av.bitstream.BitStreamFilterContext("h264_mp4toannexb" if h264 else "null", stream)
        for stamp_ns, stored in zip(stamps_ns, container.demux(stream), strict=False):
            (packet,) = repack.filter(stored)
            message = CompressedVideo(frame_id=slot, format=codec, data=bytes(packet))
            message.timestamp.FromNanoseconds(stamp_ns)
            yield message.SerializeToString()
