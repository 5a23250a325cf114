"""Which earlier takes a redo or a repeated trial replaces."""

from pathlib import Path

from sqlalchemy import select

from umi_daemon.catalog import index, schema
from umi_daemon.catalog.folder import read_recorded
from umi_daemon.catalog.records import Episode, EpisodeState
from umi_daemon.catalog.store import Transaction
from umi_daemon.model.episode import FlagCode


def condemn_replaced(
    transaction: Transaction, episode: Episode, file: Path, approved: bool = False
) -> list[Episode]:
    """Those that a saved take replaces. Their intents commit with it, so none can survive it.

    A take that a limit stopped may have been forgotten, so it replaces none unless `approved`.
    """
    if episode.state is EpisodeState.DISCARDED or (episode.stopped_by and not approved):
        return []
    replaced = {other.id: other for other in _earlier_trials(transaction, episode)}
    redone_id = found[0].header.replaces if (found := read_recorded(file)) else None
    if redone_id and (redone := index.find_episode(transaction.connection, redone_id)):
        replaced[redone.id] = redone
    for other in replaced.values():
        index.intend(transaction, other, deleting=True)
    return [*replaced.values()]


def _earlier_trials(transaction: Transaction, episode: Episode) -> list[Episode]:
    if episode.trial is None:
        return []
    column = schema.episodes.c
    same_trial = select(column.document).where(
        column.task_id == episode.task_id, column.trial == episode.trial
    )
    return [
        other
        for other in map(Episode.model_validate_json, transaction.connection.scalars(same_trial))
        if other.number < episode.number
        and other.instruction == episode.instruction
        and other.state is not EpisodeState.DISCARDED
        and (_can_be_exported(episode) or not _can_be_exported(other))
    ]


def _can_be_exported(episode: Episode) -> bool:
    lacking = (FlagCode.MISSING_CAMERA, FlagCode.MISSING_CONFIGURED_COLUMN)
    return episode.used_s != 0 and not any(flag.code in lacking for flag in episode.flags)
