import json
import subprocess

import pytest

from tests.support.destinations import at
from umi_daemon.model.episode import RemoteCopy, Sidecar
from umi_daemon.model.errors import UmiError
from umi_daemon.model.files import write_json
from umi_daemon.upload import raw
from umi_daemon.upload.raw import Outgoing, RawCopies, fetch_episode
from umi_daemon.upload.transfer import Transfer

pytestmark = at("ftp")

NAME = "episode_000003.mcap"


def send(copies, folder, number):
    episode = Outgoing(f"e{number}", folder / f"episode_{number:06}.mcap", 1)
    episode.file.write_bytes(b"take" * 1000)
    copies.send(copies.compare([episode]))
    return episode


@pytest.fixture
def copies(site, tmp_path):
    return RawCopies(Transfer(site.destination(), "place"), tmp_path / "cursor")


@pytest.mark.parametrize(("number", "folder"), [(2999, ""), (3000, "chunk-003")])
def test_an_episode_comes_back_and_sha256sum_accepts_it(site, copies, tmp_path, number, folder):
    name = send(copies, tmp_path, number).file.name
    there = site.root / "place" / folder
    subprocess.run(["sha256sum", "--check", f"{name}.sha256"], cwd=there, check=True)
    fetch_episode(copies.transfer, tmp_path / "back" / name)
    assert (tmp_path / "back" / name).read_bytes() == b"take" * 1000


def test_an_early_episode_goes_into_a_folder_if_the_top_is_full(
    site, copies, tmp_path, monkeypatch
):
    send(copies, tmp_path, 3)
    monkeypatch.setattr(raw, "EPISODES_AT_THE_TOP", 1)
    send(copies, tmp_path, 0)
    assert {NAME, "chunk-000/episode_000000.mcap"} < site.files("place").keys()


def test_a_correction_follows_its_episode_but_a_new_copy_is_no_news(site, copies, tmp_path):
    episode = send(copies, tmp_path, 3)
    noted = [RemoteCopy(destination="store", format="raw", location="place")]
    sidecar = tmp_path / "episode_000003.json"
    write_json(sidecar, Sidecar(episode_id="e3", copies=noted))
    site.received = 0
    copies.update_sidecars([episode])
    assert site.received == 0
    write_json(sidecar, Sidecar(episode_id="e3", copies=noted, instruction="叠好"))
    copies.update_sidecars([episode])
    assert json.loads(site.files("place")[sidecar.name])["instruction"] == "叠好"


def test_sending_needs_no_room_for_the_cursor(site, copies, tmp_path):
    (tmp_path / "cursor").write_text("Nothing can be written below a file")
    assert copies.compare([send(copies, tmp_path, 3)])[0].sound


def test_a_damaged_or_missing_copy_is_not_restored(site, copies, tmp_path):
    send(copies, tmp_path, 3)
    site.overwrite("place", NAME, b"fake" * 1000)
    with pytest.raises(UmiError, match="fails its checksum"):
        fetch_episode(copies.transfer, tmp_path / "back" / NAME)
    (site.root / "place" / NAME).unlink()
    with pytest.raises(UmiError, match="no longer there"):
        fetch_episode(copies.transfer, tmp_path / "back" / NAME)
