"""What stops and saves a take that nobody stops, and what then becomes of a script's take.

A script judges its take at the end. One that a limit saved before that is marked as failed, so
that no export takes it for a demonstration, until its script saves it after all.
"""

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode, EpisodeChange
from umi_daemon.devices.disk import Disk
from umi_daemon.model.episode import Limit, Review, Verdict

UNJUDGED = Review(
    verdict=Verdict.FAIL, note="A limit stopped this take, and its script has not approved it."
)


def reached_limit(elapsed_s: float, longest_s: float, disk: Disk) -> Limit | None:
    if elapsed_s >= longest_s:
        return Limit.TAKE_LIMIT
    return Limit.DISK_NEARLY_FULL if disk.nearly_full else None


def approve(catalog: Catalog, episode: Episode, score: float | None) -> Episode:
    """Takes the script's verdict after all. A person's review stays."""
    unreviewed = {"verdict": None, "note": ""} if episode.review == UNJUDGED else {}
    return catalog.episodes.change(episode.id, EpisodeChange(score=score, **unreviewed))
