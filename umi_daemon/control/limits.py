"""What becomes of a script's take that a limit stopped and saved.

A script judges its take at the end. One that a limit saved before that is marked as failed, so
that no export takes it for a demonstration, until its script saves it after all.
"""

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode, EpisodeChange
from umi_daemon.model.episode import Review, Verdict

UNJUDGED = Review(
    verdict=Verdict.FAIL, note="A limit stopped this take, and its script has not approved it."
)


def approve(catalog: Catalog, episode: Episode, score: float | None) -> Episode:
    """Takes the script's verdict after all. A person's review stays."""
    unreviewed = {"verdict": None, "note": ""} if episode.review == UNJUDGED else {}
    return catalog.episodes.change(episode.id, EpisodeChange(score=score, **unreviewed))
