"""What the files of a data folder say, by the reference MCAP reader and plain JSON."""

import hashlib
import json
import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from mcap.reader import make_reader

from tests.support.crashes.faults import Fault, FaultError

STREAMS = ("/camera/", "/gripper/", "/pose/")
UNEDITED = {
    "review": None,
    "rescued": False,
    "score": None,
    "instruction": None,
    "trim": None,
    "tags": [],
}


class Recording(NamedTuple):
    digest: str
    header: dict
    result: dict
    ended_s: float  # by the wall clock: when the camera that stops first took its last picture
    covered_s: float  # for how long all its streams ran

    @property
    def started_s(self):
        return self.header["started_wall_ns"] / 1e9


class Found(NamedTuple):
    facts: dict  # all that a deed may change
    file: Path
    sidecar: dict


class Survey:
    def __init__(self, data_dir):
        self._data_dir = data_dir
        self._digests = {}
        self.recordings = {}  # by the take's id, as each was first seen

    def doubt_all(self):
        """Every file is read again in full."""
        self._digests.clear()

    def digest(self, path):
        stat = path.stat()
        if (key := (stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns)) not in self._digests:
            with path.open("rb") as file:
                self._digests[key] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._digests[key]

    def take_stock(self):
        """Every task and take by its id, whether it is listed or in the trash."""
        found = {}
        for id, each in self._all():
            Fault.UNTRUE.unless(id not in found, "in two places", each.file, found.get(id))
            found[id] = each
        return found

    def _all(self):
        data = self._data_dir
        for place, pattern in (("listed", "projects/*/*"), ("with its task", ".trash/*/*")):
            for file in data.glob(f"{pattern}/task.json"):
                facts = {"place": place, "target_minutes": read(file)["target_minutes"]}
                yield file.parent.name, Found(facts, file, {})
                yield from self._takes(file.parent, place, file.parent.name)
        for file in data.glob(".trash/*/item.json"):
            yield from self._takes(file.parent, "in the trash", read(file)["task_id"])

    def _takes(self, folder, place, task_id):
        for name in {name.partition(".")[0] for name in os.listdir(folder)}:  # noqa: PTH208
            file, sidecar_file = folder / f"{name}.mcap", folder / f"{name}.json"
            if not name.startswith("episode_"):
                continue
            sidecar = read(sidecar_file) if sidecar_file.exists() else {}
            if file.exists():
                _, header, result, *_ = self._recording(file)
            else:
                Fault.LEFT.unless(sidecar.get("archived"), "no take has", *folder.glob(f"{name}*"))
                header, result = sidecar["archived"]["header"], sidecar["archived"]["result"]
            Fault.UNTRUE.unless_equal(sidecar.get("episode_id", header["id"]), header["id"], file)
            facts = {key: sidecar.get(key, unedited) for key, unedited in UNEDITED.items()} | {
                "place": place,
                "task_id": task_id,
                "number": int(name.removeprefix("episode_")),
                "local": file.exists(),
                "discarded": result["discard"] and result["discard"]["reason"],
            }
            yield header["id"], Found(facts, file, sidecar)

    def _recording(self, file):
        digest = self.digest(file)
        if known := [each for each in self.recordings.values() if each.digest == digest]:
            return known[0]
        try:
            recording = Recording(digest, *_read_whole(file))
        except Exception as error:  # the reader has no one kind of its own
            raise FaultError(Fault.HARMED, file, repr(error)) from error
        first = self.recordings.setdefault(recording.header["id"], recording)
        Fault.HARMED.unless(first is recording, f"{file} has changed")
        return recording


def _read_whole(file):
    with file.open("rb") as opened:
        reader = make_reader(opened, validate_crcs=True)
        notes = {each.name: json.loads(each.metadata["json"]) for each in reader.iter_metadata()}
        header, result, times = notes["umi.episode"], notes["umi.result"], defaultdict(list)
        for _, channel, message in reader.iter_messages(log_time_order=False):
            times[channel.topic].append(message.publish_time)
    cameras = {topic: count for topic, count in result["counts"].items() if "/jpeg" in topic}
    assert all(len(times[topic]) == count["written"] for topic, count in cameras.items())
    last_ns = [max(times[topic], default=0) for topic in cameras]
    ended_ns = max(min(last_ns, default=0), header["started_wall_ns"])
    streams = [each for topic, each in times.items() if each and topic.startswith(STREAMS)]
    covered_ns = min(map(max, streams), default=0) - max(map(min, streams), default=0)
    return header, result, ended_ns / 1e9, covered_ns / 1e9


def read(path):
    return json.loads(path.read_bytes())
