"""Editing, undoing, deleting and putting back many episodes, with all that follows for trials."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from umi_daemon.catalog.bulk import BulkDeleted, BulkEdited, BulkOutcome, BulkUndone
from umi_daemon.catalog.editing import new_edit_id
from umi_daemon.catalog.episodes import Episodes
from umi_daemon.catalog.folder import StoredTake, require_take
from umi_daemon.catalog.history import StandsError, past_last_step, step_to_undo, undone
from umi_daemon.catalog.models import Episode, EpisodeChange, TrashItem
from umi_daemon.catalog.moving import MoveGuard, require_way_back, unguarded
from umi_daemon.catalog.replacing import is_failed_trial
from umi_daemon.catalog.revising import Outcomes, Revision, only, revise
from umi_daemon.catalog.sqlite import BATCH_ROWS
from umi_daemon.catalog.store import Store
from umi_daemon.catalog.trash import Trash
from umi_daemon.model.base import batches
from umi_daemon.model.edits import Edit
from umi_daemon.model.errors import NotFoundError, UmiError

log = logging.getLogger(__name__)

T = TypeVar("T")


class Curation:
    def __init__(self, store: Store, episodes: Episodes, trash: Trash) -> None:
        self._store = store
        self._episodes = episodes
        self._trash = trash

    def change(
        self, episode_id: str, change: EpisodeChange, guard: MoveGuard = unguarded
    ) -> Episode:
        return only(self._change([episode_id], change, new_edit_id(), guard))

    def change_many(
        self,
        episode_ids: Iterable[str],
        change: EpisodeChange,
        edit_id: str | None = None,
        guard: MoveGuard = unguarded,
    ) -> BulkEdited:
        edit_id = edit_id or new_edit_id()
        outcomes = _in_batches(episode_ids, lambda ids: self._change(ids, change, edit_id, guard))
        return BulkEdited.of(outcomes, self._numbers(outcomes), edit_id=edit_id)

    def undo(self, episode_id: str, guard: MoveGuard = unguarded) -> Episode:
        return only(self._undo([episode_id], None, guard, []))

    def undo_many(
        self, episode_ids: Iterable[str], edit_id: str | None, guard: MoveGuard = unguarded
    ) -> BulkUndone:
        """That edit, or with none named, the last edit of each."""
        unchanged: list[str] = []
        outcomes = _in_batches(episode_ids, lambda ids: self._undo(ids, edit_id, guard, unchanged))
        for episode_id in unchanged:
            del outcomes[episode_id]
        return BulkUndone.of(outcomes, self._numbers(outcomes), unchanged=unchanged)

    def delete_many(self, episode_ids: Iterable[str]) -> BulkDeleted:
        outcomes = _in_batches(episode_ids, self._episodes.delete_many)
        items = [item.id for item in outcomes.values() if isinstance(item, TrashItem)]
        return BulkDeleted.of(outcomes, self._numbers(outcomes), items=items)

    def restore_many(self, item_ids: Iterable[str]) -> BulkOutcome:
        outcomes = _in_batches(self._trash.parents_first(item_ids), self._trash.restore_many)
        left = filter(None, map(self._store.trash.find, outcomes))
        return BulkOutcome.of(outcomes, {item.id: item.number for item in left})

    def _numbers(self, outcomes: Mapping[str, object]) -> dict[str, int]:
        """Of the episodes that refused."""
        refused = [id for id, outcome in outcomes.items() if isinstance(outcome, UmiError)]
        return {episode.id: episode.number for episode in self._episodes.some(refused)}

    def _change(
        self, episode_ids: Sequence[str], change: EpisodeChange, edit_id: str, guard: MoveGuard
    ) -> Outcomes:
        put_back: dict[str, list[str]] = {}
        with self._store.lock:
            outcomes = self._episodes.change_many(
                episode_ids,
                change,
                edit_id,
                guard,
                lambda due: put_back.update(self._put_back(due)),
            )

            def noting(take: StoredTake, episode: Episode) -> Revision:
                note = {"put_back": {id: self._last_edit_id(id) for id in put_back[episode.id]}}
                history = [
                    step.model_copy(update=note) if step.id == edit_id else step
                    for step in take.sidecar.history
                ]
                return Revision(take.sidecar.model_copy(update={"history": history}))

            if put_back:
                revise(self._store, list(put_back), noting)
        return outcomes

    def _undo(
        self,
        episode_ids: Sequence[str],
        edit_id: str | None,
        guard: MoveGuard,
        unchanged: list[str],
    ) -> Outcomes:
        steps: dict[str, Edit] = {}

        def revision(take: StoredTake, episode: Episode) -> Revision:
            if (step := step_to_undo(take, edit_id)) is None:
                unchanged.append(episode.id)
                return Revision(take.sidecar)
            try:
                if step.came_from:
                    guard(episode)
                    require_way_back(self._store, take, episode, step.came_from, task_ids)
                steps[episode.id] = step
                return Revision(undone(take, step), step.came_from)
            except StandsError as error:
                if edit_id:
                    raise
                sidecar, refusal = past_last_step(take.sidecar, error)
                return Revision(sidecar, refusal=refusal)

        with self._store.lock:
            with self._store.reading() as index:
                task_ids = index.task_ids()
            outcomes = revise(self._store, episode_ids, revision, self._put_back)
            for id, trial in outcomes.items():
                if id in steps and isinstance(trial, Episode) and not is_failed_trial(trial):
                    self._replace_again(trial, steps[id])
        return outcomes

    def _put_back(self, due: list[tuple[Episode, Episode]]) -> dict[str, list[str]]:
        """What was replaced by the trials that are about to fail, or to leave their task.

        It comes back first, so that a crash leaves both takes, and never neither.
        """
        return self._trash.put_back_replaced(
            was
            for was, now in due
            if was != now
            and was.trial is not None
            and (is_failed_trial(now) or was.task_id != now.task_id)
        )

    def _replace_again(self, trial: Episode, step: Edit) -> None:
        """Or else the trial would count twice. A take that somebody has edited since stays."""
        for episode_id, last_edit_id in step.put_back.items():
            try:
                with suppress(NotFoundError):
                    same_task = self._episodes.get(episode_id).task_id == trial.task_id
                    if same_task and self._last_edit_id(episode_id) == last_edit_id:
                        self._episodes.delete(episode_id, replaced_by=trial.number)
            except (UmiError, OSError) as error:  # the edit is undone all the same
                log.warning("Could not move %s back to the trash: %s", episode_id, error)

    def _last_edit_id(self, episode_id: str) -> str:
        file = self._episodes.file_of(self._episodes.get(episode_id))
        history = require_take(file).sidecar.history
        return history[-1].id if history else ""


def _in_batches(
    ids: Iterable[str], work: Callable[[Sequence[str]], Mapping[str, T]]
) -> dict[str, T]:
    outcomes: dict[str, T] = {}
    for batch in batches([*dict.fromkeys(ids)], BATCH_ROWS):
        outcomes |= work(batch)
    return outcomes
