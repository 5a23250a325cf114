"""Reads a dataset of any format back into one shape, with other people's readers."""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import av
import numpy as np
import pyarrow.parquet as pq
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory

from tests.support.datasets import meta, pictures, plan
from tests.support.episodes import frame_number, numbered_jpeg, write_episode
from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.entries import dataset_episodes
from umi_daemon.export.dataset.tallies import Tallies
from umi_daemon.export.prepare.preparer import Preparer
from umi_daemon.model.episode import Sidecar, sidecar_path
from umi_daemon.model.files import write_json

LAYOUTS = {
    "v3": {"format": "lerobot-v3"},
    "joined": {"format": "lerobot-v3", "join_videos": True},
    "v2.1": {"format": "lerobot-v2.1"},
    "mcap": {"format": "mcap"},
}
DECODERS = {"h264": "h264", "av1": "libdav1d"}


@dataclass
class Episode:
    instruction: str
    states: np.ndarray
    videos: list  # each camera's pictures
    source: tuple  # the take's id, and the start and end in it, as the format's own files say

    @property
    def frames(self):
        """The numbers drawn on the first camera's pictures."""
        return [frame_number(picture) for picture in self.videos[0]]


def read_dataset(root):
    """Its episodes, in order. Fails unless every index is contiguous and every count agrees."""
    reader = _read_lerobot if (root / "meta/info.json").exists() else _read_mcaps
    episodes = list(reader(root))
    assert all(len(video) == len(each.states) for each in episodes for video in each.videos)
    return episodes


def lines(root, name):
    return [json.loads(line) for line in (root / f"meta/{name}.jsonl").read_text().splitlines()]


def snapshot(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def _read_lerobot(root):
    info, first_row = meta(root), 0
    if info["codebase_version"] == "v3.0":
        entries = pq.read_table(root / "meta/episodes").to_pylist()
        tasks = pq.read_table(root / "meta/tasks.parquet").to_pylist()
    else:
        entries, tasks = lines(root, "episodes"), lines(root, "tasks")
    cameras = [key for key, feature in info["features"].items() if feature["dtype"] == "video"]
    for index, entry in enumerate(entries):
        path = root / info["data_path"].format(**_place(entry, "data"))
        table = pq.read_table(path, filters=[("episode_index", "=", index)]).to_pydict()
        length, (instruction,) = entry["length"], entry["tasks"]
        assert entry["episode_index"] == index and table["episode_index"] == [index] * length
        assert table["index"] == list(range(first_row, first_row + length))
        assert entry.get("dataset_from_index", first_row) == first_row
        assert {tasks[number]["task"] for number in table["task_index"]} == {instruction}
        videos = []
        for key in cameras:
            name = info["video_path"].format(video_key=key, **_place(entry, f"videos/{key}"))
            start = round(entry.get(f"videos/{key}/from_timestamp", 0) * info["fps"])
            videos.append(pictures(root / name)[start : start + length])
        first_row += length
        source = tuple(entry.get(f"source_{name}") for name in ("episode_id", "start_s", "end_s"))
        yield Episode(instruction, np.array(table["observation.state"]), videos, source)
    assert (info["total_frames"], info["total_tasks"]) == (first_row, len(tasks))
    assert (info["total_episodes"], first_row) == (len(entries), len(pq.read_table(root / "data")))


def _place(entry, prefix):
    index = entry["episode_index"]
    v3 = {name: entry.get(f"{prefix}/{name}") for name in ("chunk_index", "file_index")}
    return v3 | {"episode_chunk": index // 1000, "episode_index": index}


def _read_mcaps(root):
    entries = meta(root, "xumi_collection_devices")["episodes"]
    assert len(entries) == len(list(root.glob("*.mcap")))
    for entry in entries:
        stretch = "" if entry["stretch"] is None else f".stretch-{entry['stretch'] + 1}"
        part = "" if entry["segment"] is None else f".{entry['segment'] + 1}"
        name = f"{entry['source_episode_id']}{stretch}{part}.train.mcap"
        metadata, topics = read_training_mcap(root / name)
        states = topics["/train/state"]
        assert [state["grid_index"] for state in states] == list(range(len(states)))
        videos = [decode(each) for topic, each in topics.items() if topic.startswith("/camera/")]
        span_s = json.loads(metadata["umi.train"]["facts"]).get("span_s", ())
        source = (metadata["episode"]["episode_id"], *span_s)
        values = np.array([state["values"] for state in states])
        yield Episode(metadata["episode"]["prompt"], values, videos, source)


def read_training_mcap(path):
    """Its metadata by name, and its decoded messages by topic."""
    topics, protobuf = defaultdict(list), DecoderFactory()
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        for schema, channel, message in reader.iter_messages():
            parse = protobuf.decoder_for(channel.message_encoding, schema) or json.loads
            topics[channel.topic].append(parse(message.data))
        return {record.name: record.metadata for record in reader.iter_metadata()}, dict(topics)


def decode(messages):
    """With a bare decoder, which knows only what the messages tell it."""
    decoder = av.CodecContext.create(DECODERS[messages[0].format], "r")
    packets = [*(av.Packet(message.data) for message in messages), None]
    return [frame.to_ndarray(format="rgb24") for each in packets for frame in decoder.decode(each)]


def write_take(folder, number, seconds=0.5, /, **options):
    """A robot's take, which is the quickest. Its frame `n` shows `100 * number + n`."""
    return write_episode(
        folder / f"{number}.mcap",
        "robot",
        seconds,
        picture=lambda n, size, slot: numbered_jpeg(100 * number + n, size, slot),
        **{"number": number, "id": f"e{number}", "instruction": f"Take {number}"} | options,
    )


def edit(take, **changes):
    write_json(sidecar_path(take), Sidecar(episode_id=f"e{take.stem}", **changes))


def takes_in(root):
    """The number of the take that each episode shows. Fails on any frame out of its place."""
    shown = [episode.frames for episode in read_dataset(root)]
    numbers = [frames[0] // 100 for frames in shown]
    for number, frames in zip(numbers, shown, strict=True):
        assert frames == [100 * number + row for row in range(len(frames))]
    return numbers


def contents_of(takes, **options):
    """What a format is given to write, for tests that make more of it than they could record."""
    planned, cache = plan(*takes, **options), Cache(takes[0].parent / "cache")
    with ThreadPoolExecutor(1) as executor:
        prepared = Preparer(cache, executor, "libx264").prepare(planned.takes)
    episodes = [episode for take in prepared for episode in dataset_episodes(take, cache, {})]
    return Contents(episodes, planned.layout, Tallies(cache, takes[0]))
