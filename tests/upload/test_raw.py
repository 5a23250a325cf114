import json
import subprocess

import pytest

from umi_daemon.model.episode import RemoteCopy, Sidecar
from umi_daemon.model.errors import UmiError
from umi_daemon.model.files import write_json
from umi_daemon.upload.raw import fetch_episode, send_episode, update_sidecar
from umi_daemon.upload.transfer import Transfer

pytestmark = pytest.mark.parametrize("site", ["ftp"], indirect=True)

NAME = "episode_000003.mcap"


@pytest.fixture
def transfer(site, tmp_path):
    (tmp_path / NAME).write_bytes(b"take" * 1000)
    transfer = Transfer(site.destination(), "place")
    send_episode(transfer, tmp_path / "cursor", tmp_path / NAME, "e3")
    return transfer


def test_an_episode_comes_back_and_sha256sum_accepts_the_copy(site, transfer, tmp_path):
    subprocess.run(["sha256sum", "--check", f"{NAME}.sha256"], cwd=site.root / "place", check=True)
    fetch_episode(transfer, tmp_path / "back" / NAME)
    assert (tmp_path / "back" / NAME).read_bytes() == b"take" * 1000


def test_a_correction_follows_its_episode_but_a_new_copy_is_no_news(site, transfer, tmp_path):
    copies = [RemoteCopy(destination="store", format="raw", location="place")]
    sidecar = tmp_path / "episode_000003.json"
    write_json(sidecar, Sidecar(episode_id="e3", copies=copies))
    site.received = 0
    update_sidecar(transfer, tmp_path / "cursor", tmp_path / NAME, "e3")
    assert site.received == 0
    write_json(sidecar, Sidecar(episode_id="e3", copies=copies, instruction="叠好"))
    update_sidecar(transfer, tmp_path / "cursor", tmp_path / NAME, "e3")
    assert json.loads(site.files("place")[sidecar.name])["instruction"] == "叠好"


def test_a_damaged_or_missing_copy_is_not_restored(site, transfer, tmp_path):
    site.overwrite("place", NAME, b"fake" * 1000)
    with pytest.raises(UmiError, match="fails its checksum"):
        fetch_episode(transfer, tmp_path / "back" / NAME)
    (site.root / "place" / NAME).unlink()
    with pytest.raises(UmiError, match="no longer there"):
        fetch_episode(transfer, tmp_path / "back" / NAME)
