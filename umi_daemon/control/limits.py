"""What becomes of a script's take that a limit stopped and saved.

A script judges its take at the end. One that a limit saved before that is marked as failed, so
that no export takes it for a demonstration, until its script saves it after all.
"""

import logging
from contextlib import suppress

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode, EpisodeChange
from umi_daemon.control.commands import StopOptions
from umi_daemon.model.episode import Review, Verdict
from umi_daemon.model.errors import NotFoundError

UNJUDGED = Review(
    verdict=Verdict.FAIL, note="A limit stopped this take, and its script has not approved it."
)


log = logging.getLogger(__name__)


def stop_late(catalog: Catalog, episode_id: str, stop: StopOptions, asker: str) -> Episode | None:
    """The episode, if a limit saved it. Its script's stop approves it; a person's review stays."""
    with suppress(NotFoundError):
        episode = catalog.episodes.get(episode_id)
        if episode.discard or not episode.stopped_by:
            return None
        if not stop.holds_lease or stop.vectors_lost:
            return episode
        log.info("Episode %d (%s) is approved by %s", episode.number, episode.id, asker)
        unreviewed = {"verdict": None, "note": ""} if episode.review == UNJUDGED else {}
        return catalog.episodes.change(episode.id, EpisodeChange(score=stop.score, **unreviewed))
    return None
