"""Which episodes a request means, and whether they are still those that its pre-check showed."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode, EpisodeState, Task
from umi_daemon.export.plan.corrections import Corrections
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.jobs.models import CombinedExport, TaskExport
from umi_daemon.model.episode import FlagCode
from umi_daemon.model.errors import ConflictError, NotFoundError, invalid_request
from umi_daemon.model.selection import Selection
from umi_daemon.model.text import Text

DIGEST_LENGTH = 20
USABLE = (EpisodeState.READY, EpisodeState.UPLOADED)
PRECHECK_OUTDATED = Text(
    "The episodes have changed since the pre-check. Look at it again, then start"
)
# What a dataset holds of a take, beside its recording and its review.
EXPORTED = {"id", "task_id", "number", "instruction", "subtask_names", "trim", "marks", "tags"}


def chosen_tasks(catalog: Catalog, request: CombinedExport) -> list[Task]:
    if request.tasks:
        return [catalog.tasks.get(task_id) for task_id in dict.fromkeys(request.tasks)]
    if request.project:
        return catalog.tasks.list(request.project).items
    return catalog.tasks.selected(request.selection or Selection())


def _matching(
    catalog: Catalog, tasks: Iterable[Task], selection: Selection | None
) -> Iterator[Episode]:
    for task in tasks:
        yield from catalog.episodes.all(task.id, selection or Selection())


def chosen_episodes(
    catalog: Catalog,
    tasks: Sequence[Task],
    episode_ids: Sequence[str] | None,
    selection: Selection | None = None,
    or_archived: bool = False,
) -> Iterator[Episode]:
    """Those named, each of which must be usable, or else all the usable ones; if they match."""
    states = (*USABLE, EpisodeState.ARCHIVED) if or_archived else USABLE
    if episode_ids is None:
        yield from (e for e in _matching(catalog, tasks, selection) if e.state in states)
        return
    matched = {e.id for e in _matching(catalog, tasks, selection)} if selection else None
    task_ids = {task.id for task in tasks}
    for episode in map(catalog.episodes.get, dict.fromkeys(episode_ids)):
        if episode.task_id not in task_ids:
            message = f"episodes: {episode.id} belongs to another task"
            raise invalid_request(message)
        if matched is not None and episode.id not in matched:
            continue
        if episode.state not in states:
            message = Text("Episode {number} is archived: restore it first")
            if episode.state is EpisodeState.DISCARDED:
                message = Text("Episode {number} is discarded: rescue it first")
            raise ConflictError(str(episode.state), message.format(number=episode.number))
        yield episode


def skips_unfollowed(options: ExportOptions) -> bool:
    """A dataset in joint space ignores the target arm's flag, as it judges by its own arm."""
    return options.skip_suspect and not options.robot


def precheck_id(episodes: Iterable[Episode], options: ExportOptions) -> str:
    """Changes with all that decides whether an episode is exported, and what of it.

    The target arm's verdicts arrive by themselves, and count only where they leave takes out.
    Corrections have a part of their own: a job keeps its own, so only its start compares them.
    """
    ignored = None if skips_unfollowed(options) else FlagCode.ROBOT_CANNOT_FOLLOW
    facts = sorted(
        (
            episode.model_dump_json(include=EXPORTED),
            episode.failed_review,
            sorted({(flag.code, flag.stream) for flag in episode.flags if flag.code != ignored}),
        )
        for episode in episodes
    )
    return _digest(facts) + _corrections_part(options.corrections)


def _corrections_part(corrections: Corrections | None) -> str:
    return _digest(corrections.model_dump(mode="json")) if corrections else ""


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:DIGEST_LENGTH]


def require_calibrated_as_checked(request: TaskExport) -> None:
    shown_id = request.precheck_id
    if shown_id and shown_id[DIGEST_LENGTH:] != _corrections_part(request.corrections):
        message = Text(
            "The calibration has changed since the pre-check. Look at it again, then start"
        )
        raise ConflictError("precheck_outdated", message)


def require_as_checked(
    episodes: Iterable[Episode], options: ExportOptions, shown_id: str | None
) -> None:
    """A request that names no pre-check takes the episodes as they are."""
    if shown_id and precheck_id(episodes, options)[:DIGEST_LENGTH] != shown_id[:DIGEST_LENGTH]:
        raise ConflictError("precheck_outdated", PRECHECK_OUTDATED)


def require_still_as_checked(catalog: Catalog, request: TaskExport) -> None:
    """For a job whose turn has come. It keeps to its episodes, so later takes change nothing."""
    if request.precheck_id is None:
        return
    try:
        episodes = list(map(catalog.episodes.get, request.episodes or ()))
    except NotFoundError:
        raise ConflictError("precheck_outdated", PRECHECK_OUTDATED) from None
    require_as_checked(episodes, request, request.precheck_id)
