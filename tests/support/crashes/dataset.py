"""Reads an uploaded LeRobot dataset with Arrow and FFmpeg, and checks that its parts fit."""

from collections import defaultdict

import av
import pyarrow.parquet as pq

from tests.support.crashes.faults import Fault
from tests.support.crashes.survey import read

MANIFEST = "umi_upload.json"
CLEARED = "cleared.json"  # lies in the staging folder while an upload renames files into place
INFO = "meta/info.json"


def digests(location, digest):
    files = (path for path in location.rglob("*") if path.is_file())
    return {str(path.relative_to(location)): digest(path) for path in files}


def check_manifest(location, found):
    """`found` has the digest of each file."""
    listed = read(location / MANIFEST)["checksums"] if MANIFEST in found else {}
    differing = {name for name, _ in found.items() ^ listed.items()} - {MANIFEST}
    Fault.REMOTE.unless(not differing, f"{location} differs from its manifest", *sorted(differing))


def read_episodes(location):
    """Each with its `capture_time`s and the paths of its `videos`. None without `info.json`.

    Even in the middle of an upload, a reader must never find rows that lack their frames.
    """
    if not (location / INFO).exists():
        return []
    info, episodes, rows = read(location / INFO), [], 0
    cameras = [key for key, feature in info["features"].items() if feature["dtype"] == "video"]
    for file in sorted(location.glob("meta/episodes/*/*.parquet")):
        episodes += pq.ParquetFile(file).read().to_pylist()
    for index, episode in enumerate(episodes):
        table = pq.ParquetFile(location / _path(info["data_path"], episode, "data")).read()
        videos = [location / _path(info["video_path"], episode, f"videos/{c}") for c in cameras]
        Fault.REMOTE.unless_equal(
            (
                table["index"].to_pylist(),
                {*table["episode_index"].to_pylist()},
                {*map(_frames, videos)},
            ),
            ([*range(rows, rows := rows + episode["length"])], {index}, {episode["length"]}),
            f"the rows and frames of episode {index} of {location}",
        )
        episode |= {"capture_time": table["capture_time"].to_pylist(), "videos": videos}
    return episodes


def episodes_by_take(location):
    """Of a dataset whose upload has ended. Each has its review, score and tags as well."""
    if not (episodes := read_episodes(location)):
        return {}
    info, takes = read(location / INFO), defaultdict(list)
    Fault.REMOTE.unless_equal(
        (info["total_episodes"], info["total_frames"]),
        (len(episodes), sum(episode["length"] for episode in episodes)),
        f"the totals of {location}",
    )
    about = read(location / "meta/xumi_collection_devices.json")["episodes"]
    for episode, facts in zip(episodes, about, strict=True):
        Fault.REMOTE.unless_equal(facts["source_episode_id"], episode["source_episode_id"])
        takes[episode["source_episode_id"]].append(facts | episode)
    return dict(takes)


def _path(form, episode, key):
    where = {name: episode[f"{key}/{name}"] for name in ("chunk_index", "file_index")}
    return form.format(video_key=key.removeprefix("videos/"), **where)


def _frames(video):
    with av.open(video) as container:
        return sum(bool(packet.size) for packet in container.demux(video=0))
