"""Which earlier takes a redo or a repeated trial replaces."""

from umi_daemon.catalog.index import Index
from umi_daemon.catalog.models import Episode, EpisodeState
from umi_daemon.model.episode import EpisodeHeader, FlagCode


def mark_replaced(index: Index, episode: Episode, header: EpisodeHeader) -> list[Episode]:
    """Those that a saved take replaces. Their intents commit with it, so none can survive it.

    A take that a limit stopped was forgotten or lacks its end, so it replaces none. Nor does one
    that was moved here.
    """
    if episode.state is EpisodeState.DISCARDED or episode.stopped_by or episode.moved:
        return []
    replaced = {other.id: other for other in _earlier_trials(index, episode)}
    if header.replaces:
        redone = index.episodes(id=header.replaces, task_id=episode.task_id)
        replaced |= {other.id: other for other in redone}
    index.intend(replaced.values(), deleting=True, replaced_by=episode.number)
    return [*replaced.values()]


def is_failed_trial(episode: Episode) -> bool:
    failed_score = episode.score is not None and episode.score <= 0
    return episode.trial is not None and (episode.failed_review or failed_score)


def _earlier_trials(index: Index, episode: Episode) -> list[Episode]:
    if episode.trial is None or is_failed_trial(episode):
        return []
    return [
        other
        for other in index.episodes(task_id=episode.task_id, trial=episode.trial)
        if other.number < episode.number
        and other.instruction == episode.instruction
        and other.state is not EpisodeState.DISCARDED
        and (_holds_a_result(episode) or not _holds_a_result(other))
    ]


def _holds_a_result(episode: Episode) -> bool:
    lacking = [FlagCode.MISSING_CAMERA, FlagCode.MISSING_CONFIGURED_COLUMN]
    if episode.score is None:  # its script may have given up at once
        lacking.append(FlagCode.EPISODE_TOO_SHORT)
    return episode.used_s != 0 and not any(flag.code in lacking for flag in episode.flags)
