"""Changes the version that runs. It is root, so it trusts nothing that the daemon can write.

- The record is the truth, and a change counts from the one write that makes its target `current`.
  Until then, whatever goes wrong, `_undo` brings the link and the folders back to the record.
- No take runs from before a bundle is copied until the verdict: see `Places.takes_lock`.
- It never touches the data folder. The daemon keeps its own catalog: see `kept_catalog.py`.
"""

import logging
import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import sync, write_json
from umi_daemon.system.updates.admission import admit, check_room
from umi_daemon.system.updates.bundle import MAX_HEAD_BYTES, Head, unpack
from umi_daemon.system.updates.locks import try_lock
from umi_daemon.system.updates.places import PACKAGE, Build, Places, rank, read_build
from umi_daemon.system.updates.reasons import Reason, UpdateError
from umi_daemon.system.updates.record import Change, Outcome, Phase, Record, new_id, read_record
from umi_daemon.system.updates.trial import Trial
from umi_daemon.system.updates.unit import Unit

LOCK_POLL_S = 0.2
TRIAL_POLL_S = 2
MAX_SHUNNED = 100

log = logging.getLogger(__name__)


class Updater:
    def __init__(self, places: Places, unit: Unit, clock: Clock) -> None:
        self.places = places
        self._unit = unit
        self._clock = clock
        self.record = Record()

    @property
    def running_version(self) -> str:
        return self.places.build(self.record.current).version

    @contextmanager
    def alone(self, patience_s: float = math.inf) -> Iterator[None]:
        """All else needs this: it keeps other updaters out."""
        self.places.updater_lock.parent.mkdir(parents=True, exist_ok=True)
        self.places.updater_lock.touch(0o600)
        with self._lock(self.places.updater_lock, patience_s, Reason.UPDATING):
            self.record = read_record(self.places)
            yield

    def recover(self) -> None:
        """Undoes a change that was cut short, and clears up after one that was not."""
        if (change := self.record.change) and change.phase is Phase.TRIAL:
            with self._lock(self.places.takes_lock, math.inf, Reason.DURING_TAKE):
                self._undo(UpdateError(Reason.INTERRUPTED))
        elif change:
            self._undo(UpdateError(Reason.INTERRUPTED))
        elif self.places.work.exists():
            self._point_at(self.record.current)
            self._unit.start()
        self._clear_up()

    def admit(self, bundle: IO[bytes]) -> Head:
        return admit(bundle.read(MAX_HEAD_BYTES), self.places, self.running_version)

    def refuse(self, error: UpdateError) -> None:
        log.warning("%s", error)
        self._save(self.record.changed(outcome=_outcome(error)))

    def install(self, head: Head, copy: Callable[[Path], None], patience_s: float) -> None:
        """`copy` checks the payload into a file, and lets go of wherever it came from."""
        version = head.manifest.version
        payload, unpacked = self.places.work / "payload", self.places.work / "unpacked"

        def prepare() -> None:
            check_room(head.manifest, self.places)
            self._enter(Phase.CHECKING)
            copy(payload)
            self._enter(Phase.UNPACKING)
            unpack(payload, unpacked)
            payload.unlink()
            if _build_in(unpacked) != head.manifest.build:
                raise UpdateError(Reason.DAMAGED_BUNDLE)
            self.places.versions.mkdir(exist_ok=True)
            unpacked.rename(self.places.folder(version))
            sync(self.places.versions)

        passed = self.record.changed(
            current=version,
            previous=self.record.current,
            shunned=[each for each in self.record.shunned if each != version],
            outcome=Outcome(reason=Reason.INSTALLED, version=version),
        )
        self._change(Change(target=version, version=version), prepare, passed, patience_s)

    def step_back(self, patience_s: float) -> None:
        name = self.record.previous
        if not (name and (build := _build_in(self.places.folder(name)))):
            raise UpdateError(Reason.NO_PREVIOUS)
        passed = self.record.changed(
            current=name,
            previous=None,
            shunned=self._shunning(self.running_version),
            outcome=Outcome(reason=Reason.STEPPED_BACK, version=build.version),
            return_id=new_id(),
        )
        self._change(Change(target=name, version=build.version), lambda: None, passed, patience_s)

    def adopt_package(self) -> None:
        """After dpkg has put a package in place, and while the daemon is stopped.

        The newest version that suits the package's system files runs, and the next is the way back.
        """
        record, package = self.record, self.places.build(PACKAGE)
        builds = {PACKAGE: package}
        for name in filter(None, (record.current, record.previous)):
            build = _build_in(self.places.folder(name))
            suits = build and build.system_files == package.system_files
            if build and suits and rank(build.version) != rank(package.version):
                builds[name] = build
        current, *older = sorted(builds, key=lambda name: rank(builds[name].version), reverse=True)
        ran = record.package_version if record.current == PACKAGE else record.current
        returns = record.change or rank(ran) > rank(builds[current].version)
        self._save(
            record.changed(
                current=current,
                previous=older[0] if older else None,
                package_version=package.version,
                change=None,
                outcome=None,
                return_id=new_id() if returns else record.return_id,
            )
        )
        self._point_at(current)
        self._clear_up()

    def _change(
        self, change: Change, prepare: Callable[[], None], passed: Record, patience_s: float
    ) -> None:
        """`passed` is the record if all goes well."""
        self._clear_up()
        self.places.work.mkdir(0o700)
        sync(self.places.home)
        self._save(self.record.changed(change=change))
        with ExitStack() as without_takes:
            try:
                lock = self._lock(self.places.takes_lock, patience_s, Reason.DURING_TAKE)
                without_takes.enter_context(lock)
                prepare()
                self._enter(Phase.STOPPING)
                self._unit.stop()
                self._enter(Phase.TRIAL, return_id=passed.return_id)
                self._point_at(change.target)
                self._hold_trial()
                self._save(passed)
                log.info("Version %s has passed its trial", change.version)
            except UpdateError as error:
                self._undo(error)
            except OSError as error:
                self._undo(UpdateError(Reason.UPDATE_FAILED, detail=error.strerror or error))
        self._clear_up()

    def _hold_trial(self) -> None:
        self._unit.forget_failures()
        self._unit.start()
        trial = Trial(self._clock.now_s())
        while not (verdict := trial.judge(self._unit.look(), self._clock.now_s())):
            self._clock.sleep(TRIAL_POLL_S)
        if verdict.failure:
            raise UpdateError(verdict.failure, detail=verdict.detail)

    def _undo(self, error: UpdateError) -> None:
        change = self.record.change
        assert change
        error = UpdateError(error.reason, change.version, error.detail)
        log.error("%s", error)
        undone = self.record.changed(change=None, outcome=_outcome(error))
        if change.phase is Phase.TRIAL:
            undone = undone.changed(return_id=new_id())
            if not self._is_first_cut(error):
                undone = undone.changed(shunned=self._shunning(change.version))
            if self._unit.look().state != "inactive":  # at a boot, it is yet to start
                self._unit.stop()
        try:
            self._point_at(undone.current)
            self._sweep()  # first, as the disk may be too full for the record
            self._save(undone)
        finally:
            if change.phase in (Phase.STOPPING, Phase.TRIAL):
                self._unit.start()

    def _is_first_cut(self, error: UpdateError) -> bool:
        """One power cut is no fault of the version's. A second in a row may be."""
        last = self.record.outcome
        again = last and (last.reason, last.version) == (error.reason, error.version)
        return error.reason is Reason.INTERRUPTED and not again

    def _point_at(self, name: str) -> None:
        link = self.places.link
        if name == PACKAGE:
            link.unlink(missing_ok=True)
        else:
            new = link.with_name(".current.tmp")
            new.unlink(missing_ok=True)
            new.symlink_to(self.places.folder(name).relative_to(link.parent))
            new.replace(link)
        sync(link.parent)

    def _sweep(self) -> None:
        """Removes all but the current version and the previous one."""
        for folder in self.places.versions.glob("*"):
            if folder.name not in (self.record.current, self.record.previous):
                shutil.rmtree(folder)
        for left in (*self.places.home.glob(".*.tmp"), *self.places.work.glob("*")):
            shutil.rmtree(left) if left.is_dir() else left.unlink()

    def _clear_up(self) -> None:
        self._sweep()
        with suppress(FileNotFoundError):
            self.places.work.rmdir()

    def _enter(self, phase: Phase, **values: object) -> None:
        assert self.record.change
        log.info("Version %s: %s", self.record.change.version, phase)
        change = self.record.change.model_copy(update={"phase": phase})
        self._save(self.record.changed(change=change, **values))

    def _save(self, record: Record) -> None:
        write_json(self.places.record, record)
        self.record = record

    def _shunning(self, version: str) -> list[str]:
        return [*dict.fromkeys([*self.record.shunned, version])][-MAX_SHUNNED:]

    def _lock(self, path: Path, patience_s: float, otherwise: Reason) -> IO[bytes]:
        deadline_s = self._clock.now_s() + patience_s
        while not (lock := try_lock(path)):
            if self._clock.now_s() >= deadline_s:
                raise UpdateError(otherwise)
            self._clock.sleep(LOCK_POLL_S)
        return lock


def _outcome(error: UpdateError) -> Outcome:
    return Outcome(reason=error.reason, version=error.version, detail=error.detail)


def _build_in(folder: Path) -> Build | None:
    with suppress(InvalidInputError):
        return read_build(folder)
    return None
