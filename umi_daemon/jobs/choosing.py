"""Which episodes a request means."""

from collections.abc import Iterator, Sequence

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.records import MAX_PAGE_ITEMS, Episode, EpisodeState, Task
from umi_daemon.jobs.records import CombinedExport
from umi_daemon.model.errors import ConflictError, InvalidInputError

USABLE = (EpisodeState.READY, EpisodeState.UPLOADED)


def chosen_tasks(catalog: Catalog, request: CombinedExport) -> list[Task]:
    if not request.project:
        return [catalog.tasks.get(task_id) for task_id in dict.fromkeys(request.tasks)]
    tasks: list[Task] = []
    while page := catalog.tasks.list(request.project, MAX_PAGE_ITEMS, len(tasks)).items:
        tasks += page
    return tasks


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
            raise InvalidInputError("invalid_request", message)
        if episode.state not in USABLE:
            remedy = "rescue" if episode.state is EpisodeState.DISCARDED else "restore"
            message = f"Episode {episode.number} is {episode.state}: {remedy} it first"
            raise ConflictError(str(episode.state), message)
        yield episode
