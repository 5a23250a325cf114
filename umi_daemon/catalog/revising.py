"""Gives a batch of episodes new sidecars, and perhaps new places, at the cost of a few syncs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from umi_daemon.catalog.carrying import Departure, carry, check_place_is_free
from umi_daemon.catalog.folder import StoredTake, files_of, read_episode, require_take
from umi_daemon.catalog.index import by_task, no_such_episode
from umi_daemon.catalog.models import Episode
from umi_daemon.catalog.moving import require_local
from umi_daemon.catalog.sidecars import fitted
from umi_daemon.catalog.store import Store
from umi_daemon.catalog.writing import write_together
from umi_daemon.model.edits import Spot
from umi_daemon.model.episode import Sidecar, sidecar_path
from umi_daemon.model.errors import UmiError

T = TypeVar("T")
Outcomes = dict[str, Episode | UmiError]  # by id: each as it is now, or why it stays as it was
Foresight = Callable[[list[tuple[Episode, Episode]]], object]  # of each as it is, and will be


class Revision(NamedTuple):
    sidecar: Sidecar
    to: Spot | None = None
    refusal: UmiError | None = None  # the outcome, although the sidecar is stored


def revise(
    store: Store,
    episode_ids: Sequence[str],
    revision: Callable[[StoredTake, Episode], Revision],
    before_storing: Foresight | None = None,
) -> Outcomes:
    """`revision` refuses an episode by raising."""
    outcomes: Outcomes = {}
    staying: dict[Path, Episode] = {}
    contents: dict[Path, bytes] = {}
    leaving: list[Departure] = []
    newly_read: list[StoredTake] = []
    task_of = cache(store.task)

    @cache
    def arm_key_of(task_id: str) -> str | None:
        with store.reading() as index:
            return index.arm_key(task_of(task_id).project_id)

    def file_at(spot: Spot | Episode) -> Path:
        project_id = task_of(spot.task_id).project_id
        return store.folder.episode_file(project_id, spot.task_id, spot.number)

    with store.lock:
        with store.reading() as index:
            known, summaries = index.identified(episode_ids), index.summaries(episode_ids)
        for episode_id in dict.fromkeys(episode_ids):
            try:
                if (episode := known.get(episode_id)) is None:
                    raise no_such_episode(episode_id)
                take = require_take(file_at(episode), summary := summaries.get(episode_id))
                if take.local and not (summary and summary.header is take.header):
                    newly_read.append(take)
                sidecar, to, refusal = revision(take, episode)
                spot = to or episode
                if sidecar.arm_key and sidecar.arm_key != arm_key_of(spot.task_id):
                    sidecar = sidecar.with_verdict()
                sidecar, content = fitted(take.file, sidecar)
                now = replace(take, sidecar=sidecar).as_episode(spot.task_id, spot.number)
                if to:
                    require_local(episode)
                    check_place_is_free(files_of(target := file_at(to)))
                    leaving.append(Departure(take.file, target, content, now))
                else:
                    staying[take.file] = now
                    contents |= {take.file: content} if sidecar != take.sidecar else {}
                outcomes[episode_id] = refusal or now
            except UmiError as error:
                outcomes[episode_id] = error
        if before_storing:
            before_storing([(known[id], e) for id, e in outcomes.items() if isinstance(e, Episode)])
        if newly_read:
            with store.writing() as index:
                index.put_summaries(newly_read)
        if staying:
            _rewrite(store, staying, contents)
        if leaving:
            carry(store, leaving)
    return outcomes


def only(outcomes: Mapping[str, T | UmiError]) -> T:
    (outcome,) = outcomes.values()
    if isinstance(outcome, UmiError):
        raise outcome
    return outcome


def _rewrite(store: Store, episodes: dict[Path, Episode], contents: dict[Path, bytes]) -> None:
    with store.writing() as index:
        index.intend(episodes[file] for file in contents)
    try:
        write_together({sidecar_path(file): content for file, content in contents.items()})
    except OSError:  # some may have been written
        episodes = {file: found for file in contents if (found := read_episode(file))}
        raise
    finally:
        with store.writing() as index:
            for task_id, numbered in by_task(episodes.values()).items():
                index.put_episodes(task_id, numbered)
