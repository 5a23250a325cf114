"""Reads an uploaded LeRobot dataset with Arrow and FFmpeg, and checks that its parts fit."""

from collections import defaultdict

import av
import pyarrow.parquet as pq

from tests.support.crashes.faults import Fault
from tests.support.crashes.survey import read

MANIFEST = "umi_upload.json"


def digests(location, digest):
    files = (path for path in location.rglob("*") if path.is_file())
    return {str(path.relative_to(location)): digest(path) for path in files}


def check_manifest(location, found):
    """`found` has the digest of each file."""
    listed = read(location / MANIFEST)["checksums"] if MANIFEST in found else {}
    differing = {name for name, _ in found.items() ^ listed.items()} - {MANIFEST}
    Fault.REMOTE.unless(not differing, f"{location} differs from its manifest", *sorted(differing))


def episodes_by_take(location):
    """Each with its facts, its `capture_time`s and the paths of its `videos`."""
    takes, rows = defaultdict(list), 0
    if not (location / "meta/info.json").exists():
        return {}
    info = read(location / "meta/info.json")
    about = read(location / "meta/xumi_collection_devices.json")
    tables = map(pq.ParquetFile, sorted(location.glob("meta/episodes/*/*.parquet")))
    episodes = [episode for table in tables for episode in table.read().to_pylist()]
    cameras = [key for key, feature in info["features"].items() if feature["dtype"] == "video"]
    for index, (episode, facts) in enumerate(zip(episodes, about["episodes"], strict=True)):

        def path(kind, key, episode=episode):
            where = {name: episode[f"{key}/{name}"] for name in ("chunk_index", "file_index")}
            return location / info[kind].format(video_key=key.partition("/")[2], **where)

        length, videos = episode["length"], [path("video_path", f"videos/{c}") for c in cameras]
        table = pq.ParquetFile(path("data_path", "data")).read().to_pydict()
        Fault.REMOTE.unless_equal(
            (table["index"], {*table["episode_index"]}, {*map(_frames, videos)}),
            ([*range(rows, rows + length)], {index}, {length}),
            f"the rows and frames of episode {index} of {location}",
        )
        Fault.REMOTE.unless_equal(facts["source_episode_id"], episode["source_episode_id"])
        more = {"tasks": episode["tasks"], "capture_time": table["capture_time"], "videos": videos}
        takes[episode["source_episode_id"]].append(facts | more)
        rows += length
    totals = info["total_episodes"], info["total_frames"]
    Fault.REMOTE.unless_equal(totals, (len(episodes), rows), f"the totals of {location}")
    return dict(takes)


def _frames(video):
    with av.open(video) as container:
        return sum(bool(packet.size) for packet in container.demux(video=0))
