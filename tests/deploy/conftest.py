import pytest

from tests.support.datasets import export
from tests.support.episodes import write_episode


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """For lerobot, with one camera. Row `n` shows the frame `n`, of `n / 30` seconds."""
    folder = tmp_path_factory.mktemp("deploy")
    options = {"trainer": "lerobot", "cameras": ["left_wrist"], "size": "160x120"}
    export([write_episode(folder / "a.mcap")], folder / "kitchen", **options)
    return folder / "kitchen"
