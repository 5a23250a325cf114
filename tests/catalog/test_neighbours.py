import pytest

from umi_daemon.catalog.models import EpisodeFilter


@pytest.mark.parametrize("verdict", [None, "none"])
def test_neighbours_are_the_nearest_that_match_and_are_not_archived(data_folder, verdict):
    episodes = data_folder.pretend(40)
    playable = [e for e in episodes if e.state != "archived" and not (verdict and e.review)]
    for episode in episodes:
        before = [None, *(other.id for other in playable if other.number < episode.number)]
        after = [*(other.id for other in playable if other.number > episode.number), None]
        found = data_folder.episodes.neighbours(episode.id, EpisodeFilter(verdict=verdict))
        assert (found.previous, found.next) == (before[-1], after[0])
