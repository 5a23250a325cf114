"""One round after another on one rig: a deed, a blow in the middle of it, a restart, a verdict."""

import math
import os
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPException
from random import Random
from typing import NamedTuple

import psutil

from tests.support.crashes.blows import Kill, living_in, strike_with
from tests.support.crashes.dataset import CLEARED, read_episodes
from tests.support.crashes.faults import Fault
from tests.support.crashes.judge import NEW, Judge
from tests.support.crashes.survey import read
from tests.support.crashes.watch import Watch, at_once
from tests.support.crashes.workload import ACTIVITIES, Workload
from tests.support.process_rig import ProcessRig
from tests.support.programs import need
from tests.support.waiting import PATIENCE_S, POLL_S

# In what share of the rounds:
AFTER_THE_ANSWER = 0.1  # the blow follows the answer at once, to test what that promised
STRUCK_AGAIN = 0.1  # the restart is struck as well
CANCELLED = 0.3  # a job that carries on is cancelled, so that a later one finds its remains
PREPARING = 0.2  # the daemon prepares takes meanwhile, which costs more than all the rest
CHANGES_OF_A_START = 5


class Round(NamedTuple):
    activity: str
    before_the_answer: bool  # and after the deed's first change. A job's answer is its end
    in_the_renames: bool  # with which an upload ends
    struck_again: bool
    lost_s: float | None  # of the take that was open
    written_after_s: float  # from the blow to a worker's last change of a file


class Crashes:
    def __init__(self, folder, seed, blow=Kill, sim_options=()):
        self.journal = deque(maxlen=200)  # what was done lately
        self._random, self._aim = Random(seed), Random(seed)
        self._changes = defaultdict(lambda: deque(maxlen=5))  # that each deed has made lately
        self._remote = folder / "remote"
        self._log_read = 0
        with ExitStack() as stack:
            folder.mkdir(parents=True, exist_ok=True)
            self._blow = stack.enter_context(blow(folder, [folder / "data", self._remote], seed))
            self.rig = stack.enter_context(ProcessRig(folder, *sim_options, serve=False))
            self._operator = stack.enter_context(ThreadPoolExecutor(1))
            self._judge = Judge(self.rig, self._remote)
            self._work = Workload(self.rig, self._judge, self._random, self._do, self._blow.reason)
            self._start_daemon()
            self._work.set_up(self._remote)
            self._stack = stack.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        return self._stack.__exit__(*error)

    def survive(self, activity, choose=None):
        """`choose` is one of the activity's deeds."""
        choose = choose or self._random.choice(ACTIVITIES[activity])
        self._work.tidy()
        self._clear_remote()
        deed, counts = choose(self._work), self._changes[choose]
        if deed.then_s is not None:
            counts.append(CHANGES_OF_A_START)
        elif not counts:
            counts.append(self._do(deed))
            deed = choose(self._work)
        late = deed.then_s or self._aim.random() < AFTER_THE_ANSWER
        change = math.inf if late else self._aim.randint(1, max(self._aim.choice(counts), 1))
        jobs, told, asked_s = self._jobs(), {}, time.time()
        self.journal.append(f"{activity}: {deed}, struck at change {change}")
        struck = self._strike_during(lambda: self._ask(deed, told), change, counts, deed.between)
        self.journal.append(f"the operator was told {told}")
        in_the_renames = bool(deed.uploads and [*self._remote.glob(f"*/*/{CLEARED}")])
        for location in self._remote.glob("*-lerobot-v3") if deed.uploads else ():
            read_episodes(location)
        if struck_again := self._aim.random() < STRUCK_AGAIN:
            self._strike_the_start()
        else:
            self._start_daemon()
        confirmed = self._see_jobs_out(jobs, told) if deed.then_s is None else None
        self._judge.survey.doubt_all()
        new = self._look(deed, confirmed)
        return Round(
            activity,
            before_the_answer=deed.then_s is not None or "end" not in told,
            in_the_renames=in_the_renames,
            struck_again=struck_again,
            lost_s=_lost_s(deed, told, new, asked_s, struck.at_s),
            written_after_s=struck.written_after_s,
        )

    def upload_all(self):
        """The last word: whatever the crashes left, an upload must bring the datasets right."""
        self._work.tidy()
        for deed in self._work.upload_each_task():
            self._do(deed)

    def _do(self, deed):
        """With no blow. Returns how many changes it made."""
        self.journal.append(str(deed))
        told = {}
        with self._watch(deed.between) as watch:
            self._wait(watch, lambda: self._ask(deed, told), math.inf).result()
        self._look(deed, told["end"])
        return watch.changes

    def _look(self, deed, confirmed):
        self._check_log()
        self._judge.given_up |= {deed.gives_up} - {None}
        new = self._judge.look(deed, confirmed)
        if deed.gives_up and self._judge.found[deed.gives_up].facts["local"]:
            self._judge.given_up.remove(deed.gives_up)
        return new

    def _ask(self, deed, told):
        """Notes in `told` each answer as it comes."""
        answer = self.rig.call(deed.method, deed.path, deed.body) or {"answered": True}
        Fault.OTHER.unless(not answer.get("refused"), answer)
        if deed.then_s is not None:
            told["take"] = answer | {"answered_s": time.time()}
            time.sleep(deed.then_s or 0.02)
        elif "restarts" in answer:
            told["job"] = answer["id"]
            answer = self.rig.wait_for_job(answer["id"])
            Fault.OTHER.unless_equal(answer["state"], "done", answer["error"])
        told["end"] = {key: answer[key] for key in answer.keys() - {"notices", "summary"}}

    def _see_jobs_out(self, earlier, told):
        """Returns the answer by which the deed is done, if it has one."""
        new = self._jobs() - earlier
        Fault.UNTRUE.unless(told.get("job") in (None, *new), "the job is forgotten")
        for id in new:
            if "end" in told:
                Fault.UNTRUE.unless_equal(self.rig.get(f"/jobs/{id}")["state"], "done")
            elif self._aim.random() < CANCELLED:
                self.journal.append("the job is cancelled")
                self.rig.post(f"/jobs/{id}/cancel")
                return None
            job = self.rig.wait_for_job(id)
            Fault.OTHER.unless_equal(job["state"], "done", job["error"])
            return job
        return told.get("end")

    def _jobs(self):
        return {job["id"] for job in self.rig.get("/jobs?limit=500")["items"]}

    def _start_daemon(self):
        self.rig.configure({"export": {"prepare_between_takes": self._aim.random() < PREPARING}})
        # In a session of its own, which is how its orphans can be told from other processes.
        self.rig.start_daemon(prefix=[need("setsid", "util-linux"), *self._blow.prefix])

    def _strike_the_start(self):
        """While it puts right what the last blow left."""
        counts = self._changes["start"]
        change = self._aim.randint(1, self._aim.choice(counts)) if counts else math.inf
        self.journal.append(f"the start is struck at change {change}")
        self._strike_during(self._start_daemon, change, counts)
        self._start_daemon()

    def _strike_during(self, action, change, counts, between=()):
        """At that change of a file, or else at the end, when `counts` gains how many there were."""
        # A worker outlives the daemon for longer than a narrow window lasts.
        workers = psutil.Process(self.rig.daemon.pid).children() if between else []
        with self._watch(between) as watch:
            with at_once():
                acting = self._wait(watch, action, change)
                ended, log_size = acting.done(), self.rig.log_file.stat().st_size
                daemon, at_s = self.rig.daemon.pid, time.time()
                strike_with(workers, self._blow, daemon)
            if ended:
                counts.append(watch.changes)
            self.rig.daemon.wait()
            written_after_s = _await_orphans(daemon, watch)
        with suppress(OSError, HTTPException, AssertionError):  # whatever a dying daemon says
            acting.result()
        self.rig.kill_daemon()
        self._blow.recover()
        self._check_log(log_size)
        if ended:
            acting.result()
        return _Struck(at_s, written_after_s)

    def _wait(self, watch, action, change):
        """Begins the action, and returns its future at that change or at its end."""
        ended, ending = os.pipe()
        acting = self._operator.submit(action)
        acting.add_done_callback(lambda _: os.close(ending))
        while watch.changes < change and not acting.done():
            watch.wait(or_readable=[ended])
        os.close(ended)
        return acting

    def _watch(self, between):
        return Watch(self.rig.data_dir, self._remote, between=between)

    def _check_log(self, until=None):
        """What follows `until` was written after a blow, and is passed over."""
        with self.rig.log_file.open("rb") as log:
            log.seek(self._log_read)
            news = log.read(-1 if until is None else until - self._log_read)
            self._log_read = log.tell() if until is None else log.seek(0, os.SEEK_END)
        Fault.OTHER.unless(b"Traceback" not in news, news.decode(errors="replace"))

    def _clear_remote(self):
        """No upload ever removes a raw copy, so the owner of the destination has to."""
        for recording in self._remote.glob("*-raw/*.mcap"):
            sidecar = recording.with_suffix(".json")
            if sidecar.exists() and read(sidecar)["episode_id"] not in self._judge.found:
                recording.unlink()


class _Struck(NamedTuple):
    at_s: float
    written_after_s: float


def _await_orphans(session, watch):
    """Returns for how long they went on changing files."""
    began_s = changed_s = time.monotonic()
    while watch.wait(0):  # the daemon's own
        pass
    while living := living_in(session):
        if watch.wait(POLL_S):
            changed_s = time.monotonic()
        if time.monotonic() > began_s + PATIENCE_S:
            commands = [each.cmdline() for each in living]
            for each in living:
                each.kill()
            Fault.LEFT.unless(False, "workers outlive the daemon", *commands)
    return changed_s - began_s


def _lost_s(deed, told, new, asked_s, struck_s):
    """From the last moment that every camera has in the file, to the stop or else the blow."""
    take = deed.open_take or told.get("take")
    if deed.hoped.get(NEW) is None or not (take or new) or (new and not new.result["discard"]):
        return None
    kept_until_s = new.ended_s if new else take["answered_s"] - take["elapsed_s"]
    return max((asked_s if deed.open_take else struck_s) - kept_until_s, 0)
