"""Projects' target arms, and which episodes have been judged against them.

A sidecar keeps the flag `robot_cannot_follow` with the key of the arm and placement that raised
it, and every revision drops a flag whose key is not its project's. That a take was judged at all
is only in the index, so a take that the arm can follow needs no sidecar.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, func, select

from umi_daemon.catalog import schema
from umi_daemon.catalog.folder import StoredTake, write_description
from umi_daemon.catalog.index import Index
from umi_daemon.catalog.models import Episode, EpisodeState
from umi_daemon.catalog.project_arm import ProjectArm
from umi_daemon.catalog.revising import Revision, revise
from umi_daemon.catalog.sqlite import upsert
from umi_daemon.catalog.store import Store
from umi_daemon.model.arm import ArmOptions
from umi_daemon.model.edits import Trim
from umi_daemon.model.episode import Flag, FlagCode, Verdict
from umi_daemon.model.files import write_atomically

COLUMN = schema.episodes.c
LOCAL = COLUMN.state.in_([EpisodeState.READY, EpisodeState.UPLOADED])
CHECKED = schema.judged.c.checked
# Each casts doubt on where the hands went. A camera's troubles do not.
UNSOUND = (FlagCode.EPISODE_TOO_SHORT, FlagCode.TRACKING_LOST, FlagCode.POSE_JUMP)


class Judged(NamedTuple):
    trim: Trim | None  # as the take had it then
    flags: list[Flag]
    checked: bool  # or else it has no flag only because nothing in it could be judged


class SoundTake(NamedTuple):
    id: str
    duration_s: float
    local: bool
    trim: Trim | None


class Tally(NamedTuple):
    judged: int
    not_judged: int
    waiting: int
    unfollowed: dict[str, int]  # by task


class Arms:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.lock = store.lock  # while it is held, the files and the index agree

    def get(self, project_id: str) -> ProjectArm | None:
        return self._store.project(project_id).arm

    def options(self, project_id: str) -> tuple[ProjectArm, ArmOptions] | None:
        """With its options as they were given, a URDF's text included."""
        with self._store.lock:
            if (arm := self.get(project_id)) is None:
                return None
            if arm.urdf is None:
                return arm, arm.options
            path = self._store.folder.projects / project_id / arm.urdf
            try:
                text = path.read_bytes().decode(errors="replace")
            except FileNotFoundError:
                return arm, arm.options
        return arm, arm.options.model_copy(update={"robot": text})

    def put(self, project_id: str, arm: ProjectArm | None, urdf: str | None = None) -> None:
        """`urdf` is the text for `arm.urdf`, if that is new."""
        with self._store.lock:
            file = self._store.project(project_id).model_copy(update={"arm": arm})
            path = self._store.folder.project_file(project_id)
            kept = arm.urdf if arm else None
            if kept and urdf:
                write_atomically(path.with_name(kept), urdf.encode())
            write_description(path, file)
            with self._store.writing() as index:
                index.put_project(project_id, file)
            for other in path.parent.glob("arm-*.urdf"):
                if other.name != kept:
                    other.unlink()

    def sound_takes(self, project_id: str, among: Collection[str] | None = None) -> list[SoundTake]:
        """Those to propose a placement from, oldest first."""
        trim = func.json_extract(COLUMN.document, "$.trim")
        query = _of(project_id, COLUMN.id, COLUMN.duration_s, LOCAL, trim).where(
            COLUMN.state != EpisodeState.DISCARDED,
            COLUMN.verdict != Verdict.FAIL,
            *(~_flagged(code) for code in UNSOUND),
        )
        query = query if among is None else query.where(COLUMN.id.in_(among))
        query = query.order_by(COLUMN.started_s, COLUMN.task_id, COLUMN.number)
        # A redo is listed before the take that it replaces is deleted.
        with self._store.lock, self._store.reading() as index:
            rows = index.connection.execute(query).all()
        return [
            SoundTake(id, s, local, t and Trim.model_validate_json(t)) for id, s, local, t in rows
        ]

    def waiting(self, project_id: str) -> Sequence[str]:
        """The ids of those that are still to be judged, newest first."""
        with self._store.reading() as index:
            query = _of(project_id, COLUMN.id).where(LOCAL, ~_is_judged(index, project_id))
            return index.values(query.order_by(COLUMN.started_s.desc(), COLUMN.number.desc()))

    def without_verdict(self, project_id: str) -> Sequence[str]:
        """The ids of those that the project's arm, if it has one, has not been checked with."""
        with self._store.reading() as index:
            if index.project(project_id).arm is None:
                return []
            checked = _is_judged(index, project_id, CHECKED)
            return index.values(_of(project_id, COLUMN.id).where(~checked))

    def doubtful(self, project_id: str) -> Sequence[str]:
        """The ids of those that have the flag, perhaps from another arm or placement."""
        with self._store.reading() as index:
            query = _of(project_id, COLUMN.id).where(_flagged(), ~_is_judged(index, project_id))
            return index.values(query)

    def tally(self, project_id: str) -> Tally:
        with self._store.reading() as index:
            is_judged, counting = _is_judged(index, project_id), _of(project_id, func.count())
            by_task = counting.add_columns(COLUMN.task_id).where(_flagged())
            rows = index.connection.execute(by_task.group_by(COLUMN.task_id))
            return Tally(
                unfollowed={task_id: count for count, task_id in rows},
                judged=index.values(counting.where(_is_judged(index, project_id, CHECKED)))[0],
                not_judged=index.values(counting.where(_is_judged(index, project_id, ~CHECKED)))[0],
                waiting=index.values(counting.where(LOCAL, ~is_judged))[0],
            )

    def drop_stale_flags(self, episode_ids: Sequence[str]) -> None:
        """A batch at most. A flag that still holds stays, and its take counts as judged."""
        keys: dict[str, str | None] = {}

        def unchanged(take: StoredTake, episode: Episode) -> Revision:
            keys[episode.id] = take.sidecar.arm_key
            return Revision(take.sidecar if keys[episode.id] else take.sidecar.with_verdict())

        with self._store.lock:
            outcomes = revise(self._store, episode_ids, unchanged)
            holding = (e for e in outcomes.values() if isinstance(e, Episode) and e.unfollowed)
            self._note([(e.id, key, True) for e in holding if (key := keys[e.id])])

    def set_verdicts(self, key: str, verdicts: Mapping[str, Judged]) -> list[str]:
        """A batch at most. Gives the ids of those whose arm, placement and trim are unchanged."""
        with self._store.lock:
            with self._store.reading() as index:
                holding = [
                    episode
                    for episode in index.identified(verdicts).values()
                    if episode.state is not EpisodeState.DISCARDED
                    and episode.trim == verdicts[episode.id].trim
                    and index.arm_key(index.task(episode.task_id).project_id) == key
                ]
            due = [e.id for e in holding if e.unfollowed or verdicts[e.id].flags]

            def flagged(take: StoredTake, episode: Episode) -> Revision:
                return Revision(take.sidecar.with_verdict(verdicts[episode.id].flags, key))

            for outcome in revise(self._store, due, flagged).values() if due else ():
                if not isinstance(outcome, Episode):
                    raise outcome
            self._note([(e.id, key, verdicts[e.id].checked) for e in holding])
        return [episode.id for episode in holding]

    def _note(self, judged: Sequence[tuple[str, str, bool]]) -> None:
        with self._store.writing() as index:
            rows = [{"id": id, "arm_key": key, "checked": checked} for id, key, checked in judged]
            upsert(index.connection, schema.judged, rows)


def _of(project_id: str, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    task_ids = select(schema.tasks.c.id).filter_by(project_id=project_id)
    return select(*columns).where(COLUMN.task_id.in_(task_ids))


def _flagged(code: FlagCode = FlagCode.ROBOT_CANNOT_FOLLOW) -> ColumnElement[bool]:
    return func.instr(COLUMN.flags, f"<{code}>") > 0


def _is_judged(index: Index, project_id: str, *also: ColumnElement[bool]) -> ColumnElement[bool]:
    judged = schema.judged.c
    same = select(judged.id).where(judged.id == COLUMN.id, *also)
    return same.where(judged.arm_key == index.arm_key(project_id)).exists()
