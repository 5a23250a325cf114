"""Holds the files, the catalog and the destination against what the operator was told."""

from contextlib import suppress
from unittest.mock import ANY

from tests.support.crashes import dataset
from tests.support.crashes.faults import Fault
from tests.support.crashes.survey import UNEDITED, Survey, read
from tests.support.waiting import wait_for

NEW = "the new take"  # stands for an id that the operator may never have been told
FPS = 30
EDGES_S = 0.25  # of a take, which may give no row
HARMLESS_FLAGS = {"episode_too_short", "rescued"}  # any other may stand for a gap, which is cut out
TAKE_ID = "-".join("?" * length for length in (8, 4, 4, 4, 12))
LEFTOVERS = ("*.partial", "*.tmp", "*.draft", "*.erasing", "*.part", "moving", "moving.json")


class Judge:
    def __init__(self, rig, remote):
        self._rig, self._remote = rig, remote
        self.survey = Survey(rig.data_dir)
        self.found = {}  # by id: each task and take, as it was at the last look
        self.given_up = set()  # takes whose raw file the operator did not want
        self._numbers = {}  # the take that had each, by task and number
        self._datasets = {}  # by task: the digests of each that no upload has touched since
        self._videos = {}  # the take of each uploaded video, by digest

    def facts(self):
        return {id: each.facts for id, each in self.found.items()}

    def look(self, deed, confirmed):
        """Once the daemon is idle. Returns the recording of the take that is new, if one is."""
        before, self.found = self.facts(), self.survey.take_stock()
        now = self.facts()
        new = [id for id in now if id not in before]
        Fault.UNTRUE.unless(len(new) <= (NEW in deed.hoped), "out of nowhere", *new)
        self._check_outcome(deed, confirmed, before, {NEW if i in new else i: now[i] for i in now})
        for id, facts in now.items():
            if "number" in facts:
                first = self._numbers.setdefault((facts["task_id"], facts["number"]), id)
                Fault.NUMBER.unless_equal(id, first, facts)
        self._check_catalog()
        self._check_lists_of_deleted()
        self._check_raw_copies()
        self._check_datasets(deed, confirmed)
        self._await_tidy()
        return self.survey.recordings.get(new[0]) if new else None

    def _takes(self, **wanted):
        takes = {id: each for id, each in self.found.items() if "number" in each.facts}
        return {id: each for id, each in takes.items() if each.facts.items() >= wanted.items()}

    def _check_outcome(self, deed, confirmed, before, now):
        ways = [deed.hoped] if confirmed else [deed.hoped, deed.cut_short, {}]
        followed = []
        for id in {*before, *now, *deed.hoped}:
            allowed = [_changed(before.get(id), way.get(id, {})) for way in ways]
            is_lost = id in before and id not in now and None not in allowed
            Fault.HARMED.unless(not is_lost, f"{id} is gone", before.get(id))
            followed.append({n for n, facts in enumerate(allowed) if facts == now.get(id)})
            Fault.UNTRUE.unless(followed[-1], id, f"is {now.get(id)}", "and not one of", *allowed)
        Fault.UNTRUE.unless(not deed.indivisible or set.intersection(*followed), "half made", now)

    def _check_catalog(self):
        rig, listed = self._rig, self._takes(place="listed")
        episodes = {each["id"]: each for each in rig.get("/episodes?limit=500")["items"]}
        Fault.CATALOG.unless_equal(episodes.keys(), listed.keys())
        for id, (facts, _, sidecar) in listed.items():
            expected = {key: facts[key] for key in episodes[id].keys() & facts.keys()} | {
                "instruction": facts["instruction"] or ANY,
                "state": state_of(listed[id]),
                "copies": sidecar.get("copies", []),
                "duration_s": self.survey.recordings[id].result["duration_s"],
            }
            Fault.CATALOG.unless_equal({key: episodes[id][key] for key in expected}, expected, id)
        tasks = rig.get(f"/projects/{rig.project_id}/tasks")["items"]
        counted = [t.facts["task_id"] for t in listed.values() if state_of(t) != "discarded"]
        Fault.CATALOG.unless_equal(
            {task["id"]: (task["target_minutes"], task["episodes"]) for task in tasks},
            {
                id: (facts["target_minutes"], counted.count(id))
                for id, facts in self.facts().items()
                if facts["place"] == "listed" and id not in listed
            },
        )
        trash = rig.data_dir / ".trash"
        Fault.CATALOG.unless_equal(
            {trash / i["id"]: i["episode_id"] or i["task_id"] for i in rig.get("/trash")["items"]},
            {trash / self.item_of(id): id for id in self.found if self.item_of(id)},
        )

    def item_of(self, id):
        """In the trash, if the task or take is one of its items."""
        facts, file, _ = self.found[id]
        if facts["place"] == ("in the trash" if "number" in facts else "with its task"):
            return file.relative_to(self._rig.data_dir).parts[1]
        return None

    def _check_lists_of_deleted(self):
        """By these, an export takes out what a task no longer has, and nothing else."""
        for task_id in self.found.keys() - self._takes().keys():
            file = self.found[task_id].file.with_name("deleted.txt")
            ever = {id for (of, _), id in self._numbers.items() if of == task_id}
            here = self._takes(task_id=task_id).keys() - self._takes(place="in the trash").keys()
            noted = set(file.read_text().split() if file.exists() else ())
            Fault.CATALOG.unless_equal(noted, ever - here, file)

    def _check_raw_copies(self):
        for id, (facts, file, sidecar) in self._takes().items():
            copies = [c["location"] for c in sidecar.get("copies", []) if c["format"] == "raw"]
            is_owed = not (facts["local"] or id in self.given_up)
            fault, digest = Fault.HARMED if is_owed else Fault.REMOTE, self._digest_of(id)
            fault.unless(copies or not is_owed, f"{id} is archived, with no raw copy")
            for copy in (self._remote / location / file.name for location in copies):
                checksum = copy.with_name(f"{copy.name}.sha256")
                fault.unless(copy.exists() and checksum.exists(), f"{copy} is missing")
                found = self.survey.digest(copy), checksum.read_text()[:64]
                fault.unless_equal(found, (digest, digest), copy)

    def _digest_of(self, id):
        return self.survey.recordings[id].digest

    def _check_datasets(self, deed, confirmed):
        self._datasets.pop(deed.uploads, None)
        for location, digests in self._datasets.values():
            found = dataset.digests(location, self.survey.digest)
            Fault.REMOTE.unless(found == digests, f"{location} changed after its upload")
        if deed.uploads and confirmed:
            (name,) = [name for name in confirmed["locations"] if not name.endswith("-raw")]
            location = self._remote / name
            self._datasets[deed.uploads] = location, dataset.digests(location, self.survey.digest)
            dataset.check_manifest(*self._datasets[deed.uploads])
            self._check_dataset(deed.uploads, location)
            self._check_raw_sidecars(deed.uploads)

    def _check_dataset(self, task_id, location):
        there = dataset.episodes_by_take(location)
        takes = self._takes(task_id=task_id, place="listed")
        wanted = {id: take for id, take in takes.items() if is_for_training(take)}
        in_order = sorted(wanted.keys() & there.keys(), key=lambda id: takes[id].facts["number"])
        Fault.REMOTE.unless_equal([*there], in_order, f"the takes of {location}")
        for id, (facts, _, sidecar) in takes.items():
            recorded = any(copy["location"] == location.name for copy in sidecar.get("copies", []))
            Fault.REMOTE.unless_equal(recorded, id in there, f"whether {id} counts as uploaded")
            if id in wanted and id not in self.given_up:
                self._check_rows(id, facts, sidecar, there.get(id, []))

    def _check_rows(self, id, facts, sidecar, episodes):
        recording = self.survey.recordings[id]
        duration_s = recording.result["duration_s"]
        start_s, end_s = (facts["trim"] or {"start_s": 0, "end_s": duration_s}).values()
        flags = {flag["code"] for flag in recording.result["flags"] + sidecar.get("flags", [])}
        least = 0
        if flags <= HARMLESS_FLAGS and recording.covered_s > start_s + EDGES_S:
            least = max((min(end_s, recording.covered_s) - start_s - EDGES_S) * FPS, 1)
        times_s = [s - recording.started_s for each in episodes for s in each["capture_time"]]
        Fault.REMOTE.unless(
            least <= len(times_s) <= (end_s - start_s) * FPS + 1
            and all(-EDGES_S < time_s < duration_s + EDGES_S for time_s in times_s),
            f"{id}, which is {facts}, has rows at {times_s}",
        )
        instruction = facts["instruction"] or recording.header["instruction"]
        for episode in episodes:
            keys = ("number", "review", "score", "tags")
            Fault.REMOTE.unless_equal(
                ([episode[key] for key in keys], episode["tasks"]),
                ([facts[key] for key in keys], [instruction]),
                id,
            )
            videos = tuple(map(self.survey.digest, episode["videos"]))
            Fault.REMOTE.unless_equal(self._videos.setdefault(videos, id), id, "whose videos")

    def _check_raw_sidecars(self, task_id):
        """Every upload brings the reviews to the raw copies."""
        for _, file, sidecar in self._takes(task_id=task_id, place="listed").values():
            for copy in (copy for copy in sidecar.get("copies", []) if copy["format"] == "raw"):
                path = (self._remote / copy["location"] / file.name).with_suffix(".json")
                edits = [{key: each[key] for key in UNEDITED} for each in (read(path), sidecar)]
                Fault.REMOTE.unless_equal(*edits, path)

    def _await_tidy(self):
        """Drafts come and go as the new daemon prepares, but none of the old one's may stay."""
        strays = self._strays()
        with suppress(AssertionError):
            wait_for(lambda: not (strays and strays & self._strays()))
            return
        Fault.LEFT.unless(False, *strays & self._strays())

    def _strays(self):
        data, listed = self._rig.data_dir, self._takes(place="listed")
        jobs = {"clock", *(job["id"] for job in self._rig.get("/jobs?limit=500")["items"])}
        items = set(map(self.item_of, self.found))
        while True:
            with suppress(FileNotFoundError):  # a folder that is being cleared away
                return {
                    *(path for path in data.rglob("*") if any(map(path.match, LEFTOVERS))),
                    *(path for path in data.glob(f"prepared/{TAKE_ID}") if path.name not in listed),
                    *(path for path in data.glob(".trash/*/") if path.name not in items),
                    *(p for p in data.glob("jobs/*") if p.name.partition(".")[0] not in jobs),
                }


def state_of(take):
    if take.facts["discarded"] and not take.facts["rescued"]:
        return "discarded"
    if not take.facts["local"]:
        return "archived"
    return "uploaded" if take.sidecar.get("copies") else "ready"


def is_for_training(take):
    failed = take.facts["review"] and take.facts["review"]["verdict"] == "fail"
    return state_of(take) != "discarded" and not failed


def _changed(facts, changes):
    """None stands for a take that is not there."""
    return None if changes is None else (facts or {}) | changes or None
