"""Which episodes a request means, and whether they are still those that its pre-check showed."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode, EpisodeState, Task
from umi_daemon.jobs.models import CombinedExport
from umi_daemon.model.errors import ConflictError, NotFoundError, invalid_request
from umi_daemon.model.text import Text

USABLE = (EpisodeState.READY, EpisodeState.UPLOADED)
PRECHECK_OUTDATED = Text(
    "The episodes have changed since the pre-check. Look at it again, then start"
)


def chosen_tasks(catalog: Catalog, request: CombinedExport) -> list[Task]:
    if not request.project:
        return [catalog.tasks.get(task_id) for task_id in dict.fromkeys(request.tasks)]
    return catalog.tasks.list(request.project).items


def chosen_episodes(
    catalog: Catalog, tasks: Sequence[Task], episode_ids: Sequence[str] | None
) -> Iterator[Episode]:
    """Those named, each of which must be usable; or else all the usable ones of the tasks."""
    if episode_ids is None:
        everything = (episode for task in tasks for episode in catalog.episodes.all(task.id))
        yield from (episode for episode in everything if episode.state in USABLE)
        return
    task_ids = {task.id for task in tasks}
    for episode in map(catalog.episodes.get, dict.fromkeys(episode_ids)):
        if episode.task_id not in task_ids:
            message = f"episodes: {episode.id} belongs to another task"
            raise invalid_request(message)
        if episode.state not in USABLE:
            message = Text("Episode {number} is archived: restore it first")
            if episode.state is EpisodeState.DISCARDED:
                message = Text("Episode {number} is discarded: rescue it first")
            raise ConflictError(str(episode.state), message.format(number=episode.number))
        yield episode


def precheck_id(episodes: Iterable[Episode]) -> str:
    """Changes with all that decides whether an episode is exported, and under which words."""
    facts = sorted(
        (
            episode.id,
            episode.failed_review,
            episode.instruction,
            episode.subtask_names,
            sorted({(flag.code, flag.stream) for flag in episode.flags}),
        )
        for episode in episodes
    )
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]


def require_as_checked(episodes: Iterable[Episode], shown_id: str | None) -> None:
    """A request that names no pre-check takes the episodes as they are."""
    if shown_id is not None and precheck_id(episodes) != shown_id:
        raise ConflictError("precheck_outdated", PRECHECK_OUTDATED)


def still_as_checked(
    catalog: Catalog, episode_ids: Iterable[str], shown_id: str | None
) -> list[Episode]:
    """For a job whose turn has come. It keeps to its episodes, so later takes change nothing."""
    if shown_id is None:
        return []
    try:
        episodes = list(map(catalog.episodes.get, episode_ids))
    except NotFoundError:
        raise ConflictError("precheck_outdated", PRECHECK_OUTDATED) from None
    require_as_checked(episodes, shown_id)
    return episodes
