"""What the operator does. Each deed first brings about what it needs, and then says what to ask."""

import time
from dataclasses import dataclass, field, replace
from unittest.mock import ANY

from tests.support.crashes.dataset import CLEARED, MANIFEST
from tests.support.crashes.judge import NEW, is_for_training, state_of
from tests.support.crashes.survey import UNEDITED

MOST_TAKES = 6  # which bounds the disk, and what the judge must read
TAKE_S = 0.6
DESTINATION = "nas"
INSTRUCTION = "Put the blocks on the tray"  # of both tasks
TASK_NAMES = ("blocks", "spare")
TRASHED, LISTED = {"place": "in the trash"}, {"place": "listed"}
USABLE = ("ready", "uploaded")


@dataclass
class Deed:
    """A request. A *way* that it can end gives, by id, the facts that change, or None for gone."""

    method: str
    path: str
    body: dict | None = None
    hoped: dict = field(default_factory=dict)  # the way that an answer promises
    cut_short: dict = field(default_factory=dict)  # a way besides that one, and no change at all
    indivisible: bool = False  # or else each take may end another way
    uploads: str | None = None  # the id of the task whose dataset it brings up to date
    open_take: dict | None = None  # as its start was answered
    then_s: float | None = None  # for a start: how long the take runs before the blow
    gives_up: str | None = None  # the id of a take
    between: tuple[str, ...] = ()  # the names of two files, between whose arrivals the blow falls

    def __str__(self):
        return f"{self.method} {self.path} {self.body or ''}"


class Workload:
    def __init__(self, rig, judge, random, do, reason):
        """`do` carries a deed out to its end. `reason` is why a crash discards a take."""
        self._rig, self._judge, self._random, self._do = rig, judge, random, do
        self._interrupted = {"discarded": reason}
        self._tasks = []

    def set_up(self, remote):
        rig = self._rig
        disk, within = (str(remote), "") if remote.is_mount() else ("/", str(remote))
        folder = {"kind": "folder", "mount_point": disk, "folder": within}
        rig.call("PUT", f"/destinations/{DESTINATION}", {"name": DESTINATION, **folder})
        self._tasks.append(rig.new_task(destination=DESTINATION))
        spare = {"name": TASK_NAMES[1], "instruction": INSTRUCTION}
        self._tasks.append(rig.post(f"/projects/{rig.project_id}/tasks", spare)["id"])
        self._judge.found = self._judge.survey.take_stock()

    def tidy(self):
        """Before each round: both tasks are there, and the oldest takes make room."""
        if self._judge.item_of(self._tasks[1]):
            self._do(self.put_task_back())
        takes = [id for id in self._judge.survey.recordings if id in self._judge.found]
        for id in takes[:-MOST_TAKES]:
            if not self._judge.item_of(id):
                self._do(self.delete(id))
            self._do(self.erase(id))

    # Recording and saving

    def start(self):
        self._choose_task()
        new = {NEW: self._new_take() | self._interrupted}
        return Deed("POST", "/recording/start", {}, hoped=new, then_s=0)

    def record(self):
        deed = self.start()
        deed.then_s = self._random.uniform(0.05, 1.5)
        return deed

    def cancel(self):
        self._choose_task()
        take, new = self._begin("/recording/start"), self._new_take()
        hoped, cut_short = {NEW: None}, {NEW: new | self._interrupted}
        return Deed("POST", "/recording/cancel", {}, hoped, cut_short, open_take=take)

    def save(self):
        self._choose_task()
        return self._stop(self._begin("/recording/start"))

    def redo(self):
        (id,) = self._some(1, USABLE)
        self._choose_task(self._facts(id)["task_id"])
        deed = self._stop(self._begin("/recording/redo"))
        deed.hoped[deed.open_take["replaces"]["episode_id"]] = TRASHED
        return deed

    def _choose_task(self, task_id=None):
        self._rig.task_id = task_id or self._random.choices(self._tasks, weights=(3, 1))[0]
        self._rig.call("PUT", "/target", {"task_id": self._rig.task_id})
        self._rig.wait_until_ready()

    def _begin(self, path):
        take = self._rig.post(path) | {"answered_s": time.time()}
        time.sleep(TAKE_S + self._random.uniform(0, 0.25))  # so that it ends anywhere in a chunk
        return take

    def _new_take(self):
        where = {"task_id": self._rig.task_id, "number": ANY, **LISTED}
        return UNEDITED | where | {"local": True, "discarded": None}

    def _stop(self, take):
        new = self._new_take() | {"number": take["number"]}
        ways = {NEW: new}, {NEW: new | self._interrupted}
        return Deed("POST", "/recording/stop", {}, *ways, indivisible=True, open_take=take)

    # Editing

    def edit(self, id=None):
        id, change = id or self._some(1)[0], self._change()
        return Deed("PATCH", f"/episodes/{id}", change, {id: change})

    def edit_many(self):
        ids, change = self._some(3), self._change()
        body = {"episodes": ids, "change": change}
        return Deed("POST", "/episodes/edit", body, dict.fromkeys(ids, change))

    def move(self):
        (id,) = self._some(1, USABLE)
        to = self._other_task(self._facts(id)["task_id"])
        return Deed("PATCH", f"/episodes/{id}", {"task_id": to}, {id: self._arrived(to)})

    def move_many(self):
        ids, to = self._some(3, USABLE), self._random.choice(self._tasks)
        hoped = {id: self._arrived(to) for id in ids if self._facts(id)["task_id"] != to}
        return Deed("POST", "/episodes/edit", {"episodes": ids, "change": {"task_id": to}}, hoped)

    def undo(self):
        deed = self._random.choice([self.edit, self.move])()
        (id,) = deed.hoped
        before = self._facts(id)
        self._do(deed)
        return Deed("POST", f"/episodes/{id}/undo", hoped={id: before})

    def rescue(self):
        """One that an earlier crash cut, if that left enough of it to export."""
        recordings = self._judge.survey.recordings
        for id in self._listed(["discarded"]):
            if recordings[id].ended_s - recordings[id].started_s > TAKE_S:
                return Deed("POST", f"/episodes/{id}/rescue", hoped={id: {"rescued": True}})
        return self.edit()

    def edit_task(self):
        id, change = self._random.choice(self._tasks), {"target_minutes": self._unique()}
        return Deed("PATCH", f"/tasks/{id}", change, {id: change})

    def _change(self):
        """Of several fields at once, so that half of it would show."""
        mark = self._unique()
        trim = {"start_s": 0.1, "end_s": self._random.choice([0.25, 0.3])}
        verdict = self._random.choice(["pass", "pass", "fail"])
        others = {
            "review": {"verdict": verdict, "note": f"note {mark}"},
            "tags": [f"tag-{mark}"],
            "instruction": f"Do as {mark} says",
            "trim": self._random.choice([trim, None]),
        }
        return {"score": mark} | dict(self._random.sample([*others.items()], 2))

    def _unique(self):
        return self._random.randrange(1, 10**6)

    def _other_task(self, task_id):
        return self._tasks[task_id == self._tasks[0]]

    def _arrived(self, task_id):
        return {"task_id": task_id, "number": ANY, "instruction": None}

    # Trashing

    def delete(self, id=None):
        id = id or self._some(1, (*USABLE, "archived", "discarded"))[0]
        return Deed("DELETE", f"/episodes/{id}", hoped={id: TRASHED})

    def delete_many(self):
        ids = self._some(2)
        return Deed("POST", "/episodes/delete", {"episodes": ids}, dict.fromkeys(ids, TRASHED))

    def put_back(self):
        (id,) = self._trashed(1)
        return Deed("POST", f"/trash/{self._judge.item_of(id)}/restore", hoped={id: LISTED})

    def put_many_back(self):
        ids = self._trashed(2)
        body = {"items": [*map(self._judge.item_of, ids)]}
        return Deed("POST", "/trash/restore", body, dict.fromkeys(ids, LISTED))

    def erase(self, id=None):
        id = id or self._trashed(1)[0]
        return Deed("DELETE", f"/trash/{self._judge.item_of(id)}", hoped={id: None})

    def delete_task(self):
        self.tidy()
        if not self._with_spare_task("listed")[1:]:
            self._do(self.move())
        hoped = {id: {"place": "with its task"} for id in self._with_spare_task("listed")}
        path = f"/tasks/{self._tasks[1]}?name={TASK_NAMES[1]}"
        return Deed("DELETE", path, hoped=hoped, indivisible=True)

    def put_task_back(self):
        if not self._judge.item_of(self._tasks[1]):
            self._do(self.delete_task())
        hoped = dict.fromkeys(self._with_spare_task("with its task"), LISTED)
        path = f"/trash/{self._judge.item_of(self._tasks[1])}/restore"
        return Deed("POST", path, hoped=hoped, indivisible=True)

    def _with_spare_task(self, place):
        facts = {id: each for id, each in self._judge.facts().items() if each["place"] == place}
        return [id for id in facts if facts[id].get("task_id", id) == self._tasks[1]]

    def _trashed(self, count):
        while len(ids := self._takes(**TRASHED)) < count:
            self._do(self.delete())
        return self._random.sample(ids, count)

    # Archiving

    def archive(self):
        (first,) = self._some(1, USABLE)
        task_id = self._facts(first)["task_id"]
        ids = [*dict.fromkeys([first, *self._listed(USABLE, task_id)])][:2]
        hoped = {id: {"local": False} for id in ids}
        return Deed("POST", f"/tasks/{task_id}/archive", {"episodes": ids}, hoped)

    def restore(self):
        while not (ids := [i for i in self._listed(["archived"]) if i not in self._judge.given_up]):
            self._do(self.archive())
        id = self._random.choice(ids)
        return Deed("POST", f"/episodes/{id}/restore", hoped={id: {"local": True}})

    def give_up(self):
        (id,) = self._some(1, USABLE)
        hoped = {id: {"local": False}}
        return Deed("POST", f"/episodes/{id}/archive", {"confirmed": True}, hoped, gives_up=id)

    # Uploading and exporting

    def upload(self, **options):
        """After an edit, so that it has something to correct or to take out as well."""
        self._do(self.edit_many())
        while not (ids := [i for i in self._listed(USABLE) if self._is_for_training(i)]):
            self._do(self.save())
        task_id = self._facts(self._random.choice(ids))["task_id"]
        return Deed("POST", f"/tasks/{task_id}/uploads", options, uploads=task_id)

    def close_ranks(self):
        """Later videos take the names of earlier ones, in the last milliseconds of the upload."""
        task_id = self._tasks[0]
        while len(ids := [*filter(self._is_for_training, self._listed(USABLE, task_id))]) < 3:
            self._choose_task(task_id)
            self._do(self._stop(self._begin("/recording/start")))
        self._do(deed := Deed("POST", f"/tasks/{task_id}/uploads", {}, uploads=task_id))
        self._do(self.delete(min(ids, key=lambda id: self._facts(id)["number"])))
        return replace(deed, between=(CLEARED, MANIFEST))

    def upload_each_task(self):
        used = [id for id in self._tasks if self._takes(task_id=id)]
        return [Deed("POST", f"/tasks/{id}/uploads", {}, uploads=id) for id in used]

    def upload_raw(self):
        return self.upload(raw=True)

    def upload_and_archive(self):
        deed = self.upload(raw=True, archive=True)
        deed.hoped = {id: {"local": False} for id in self._listed(USABLE, deed.uploads)}
        return deed

    def export(self):
        return Deed("POST", f"/tasks/{self.upload().uploads}/exports", {"format": "lerobot-v3"})

    def _is_for_training(self, id):
        return is_for_training(self._judge.found[id])

    # Choosing takes

    def _facts(self, id):
        return self._judge.found[id].facts

    def _takes(self, **wanted):
        """Oldest first, so that a seed means the same whatever their ids."""
        takes = [id for id in self._judge.survey.recordings if id in self._judge.found]
        return [id for id in takes if self._facts(id).items() >= wanted.items()]

    def _listed(self, states, task_id=ANY):
        takes = self._takes(task_id=task_id, **LISTED)
        return [id for id in takes if state_of(self._judge.found[id]) in states]

    def _some(self, most, states=(*USABLE, "archived")):
        while len(ids := self._listed(states)) < min(most, 2):
            self._do(self.save())
        return self._random.sample(ids, min(most, len(ids)))


_W = Workload
ACTIVITIES = {
    "recording": (_W.start, _W.record, _W.record, _W.record, _W.cancel),
    "saving": (_W.save, _W.redo),
    "editing": (_W.edit, _W.edit_many, _W.move, _W.move_many, _W.undo, _W.rescue, _W.edit_task),
    "trashing": (
        *(_W.delete, _W.delete_many, _W.put_back, _W.put_many_back, _W.erase),
        *(_W.delete_task, _W.put_task_back),
    ),
    "archiving": (_W.archive, _W.archive, _W.restore, _W.give_up),
    "uploading": (_W.upload, _W.upload, _W.upload_raw, _W.upload_and_archive, _W.close_ranks),
    "exporting": (_W.export,),
}
