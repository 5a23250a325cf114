import json
import subprocess
from dataclasses import replace
from unittest.mock import Mock

import pytest
from pyftpdlib.handlers import FTPHandler

from tests.support.destinations import at
from tests.support.episodes import tiny_jpeg, write_episode
from tests.support.hubs import Clock
from umi_daemon.model.episode import RemoteCopy, Sidecar
from umi_daemon.model.errors import UmiError
from umi_daemon.model.files import write_json
from umi_daemon.upload import raw_copies
from umi_daemon.upload.order import Take, TaskTakes
from umi_daemon.upload.raw_copies import RawCopies, fetch_recording
from umi_daemon.upload.transfer import Transfer

NAME = "episode_000003.mcap"


def send(copies, folder, number):
    episode = Take(f"e{number}", number, folder / f"episode_{number:06}.mcap")
    write_episode(episode.file, id=episode.id, number=number, seconds=0.1, picture=tiny_jpeg)
    copies.send(copies.compare([episode]))
    return episode


@pytest.fixture
def transfer(site):
    return Transfer(site.destination(), "place", Clock())


@pytest.fixture
def copies(transfer, tmp_path):
    return RawCopies(transfer, tmp_path / "cursor")


@at("folder")
@pytest.mark.parametrize(("number", "folder"), [(2999, ""), (3000, "chunk-003")])
def test_an_episode_comes_back_and_sha256sum_accepts_it(
    site, transfer, copies, tmp_path, number, folder
):
    take = send(copies, tmp_path, number)
    name = take.file.name
    there = site.root / "place" / folder
    subprocess.run(["sha256sum", "--check", f"{name}.sha256"], cwd=there, check=True)
    fetch_recording(transfer, take, tmp_path / "back" / name)
    assert (tmp_path / "back" / name).read_bytes() == take.file.read_bytes()


@at("folder")
def test_an_early_episode_goes_into_a_folder_if_the_top_is_full(
    site, copies, tmp_path, monkeypatch
):
    send(copies, tmp_path, 3)
    monkeypatch.setattr(raw_copies, "EPISODES_AT_THE_TOP", 1)
    send(copies, tmp_path, 0)
    assert {NAME, "chunk-000/episode_000000.mcap"} < site.files("place").keys()


@at("folder")
def test_a_correction_follows_its_episode_but_a_new_copy_changes_nothing(site, copies, tmp_path):
    episode = send(copies, tmp_path, 3)
    noted = [RemoteCopy(destination="store", format="raw", location="place")]
    sidecar = tmp_path / "episode_000003.json"
    write_json(sidecar, Sidecar(episode_id="e3", copies=noted))
    for _ in range(2):  # the second time, it remembers
        assert not copies.with_sidecar_behind([episode], noted[0])
    write_json(sidecar, Sidecar(episode_id="e3", copies=noted, instruction="叠好"))
    assert copies.with_sidecar_behind([episode], noted[0]) == [episode]
    assert copies.send_sidecars([episode]) == ["e3"]
    assert json.loads(site.files("place")[sidecar.name])["instruction"] == "叠好"


@at("folder")
def test_sending_needs_no_room_for_the_cursor(site, copies, tmp_path):
    (tmp_path / "cursor").write_text("Nothing can be written below a file")
    assert copies.compare([send(copies, tmp_path, 3)])[0].sound


@at("folder")
def test_a_damaged_or_missing_copy_is_not_restored(site, transfer, copies, tmp_path):
    take = send(copies, tmp_path, 3)
    with pytest.raises(UmiError, match="no longer there"):
        fetch_recording(transfer, replace(take, id="another"), tmp_path / "back" / NAME)
    site.overwrite("place", NAME, b"fake" * 1000)
    with pytest.raises(UmiError, match="fails its checksum"):
        fetch_recording(transfer, take, tmp_path / "back" / NAME)
    (site.root / "place" / NAME).unlink()
    with pytest.raises(UmiError, match="no longer there"):
        fetch_recording(transfer, take, tmp_path / "back" / NAME)


@at("folder", "ftp", "s3")
def test_a_large_location_is_listed_and_only_what_changed_there_is_asked_for(
    site, transfer, copies, tmp_path, monkeypatch
):
    monkeypatch.setattr(raw_copies, "WORTH_LISTING", 2)
    takes = [send(copies, tmp_path, number) for number in (0, 1, 3000)]
    copies.note_verified()
    remote = transfer._remote
    monkeypatch.setattr(remote, "holds", asked := Mock(wraps=remote.holds))
    assert copies.still_there(takes) == {*takes} and not asked.called

    changed, lost = "chunk-003/episode_003000.mcap.sha256", "episode_000001.mcap.sha256"
    site.overwrite("place", changed, b"another episode's")
    transfer.remove([lost])
    for _ in range(2):
        asked.reset_mock()
        assert copies.still_there(takes) == {takes[0]}
        assert [call.args[0].name for call in asked.call_args_list] == [lost, changed]


@at("folder", "ftp", "s3")
def test_the_deleted_list_finds_its_folders_with_no_request_for_each_deleted_take(
    site, transfer, copies, tmp_path, monkeypatch
):
    send(copies, tmp_path, 3000)
    monkeypatch.setattr(transfer._remote, "present", asked := Mock(wraps=transfer._remote.present))
    assert copies.send_deleted_list(TaskTakes([], ["e3000"], 3001, []), []) == ({"e3000"}, set())
    assert [name for name in site.files("place") if "deleted" in name] == ["chunk-003/deleted.txt"]
    assert sum(len(call.args[0]) for call in asked.call_args_list) < 10


@at("folder")
def test_a_listing_that_lacks_a_file_which_is_there_is_not_believed(
    site, transfer, copies, tmp_path, monkeypatch
):
    first, _ = (send(copies, tmp_path, number) for number in (0, 3000))
    monkeypatch.setattr(transfer._remote, "listing", lambda folder: {})
    copies.send_deleted_list(TaskTakes([first], ["e3000"], 3001, []), [first])
    assert site.files("place")["chunk-003/deleted.txt"] == b"e3000\n"


@at("folder", "ftp")
@pytest.mark.parametrize("number", [0, 3000])
def test_the_part_of_a_cancelled_upload_stays_only_while_its_take_may_be_sent(
    site, transfer, copies, tmp_path, number
):
    def cancel(stage, done, total):
        if done:
            raise InterruptedError

    def parts_after(*takes):
        copies.send_deleted_list(TaskTakes([*takes], [], number + 1, []), [])
        return [name for name in site.files("place") if name.endswith(".part")]

    with pytest.raises(InterruptedError):
        send(RawCopies(replace(transfer, progress=cancel), tmp_path / "cursor"), tmp_path, number)
    site.overwrite("place", "notes.part", b"Somebody else's")
    assert len(parts_after(Take(f"e{number}", number, tmp_path))) == 2
    assert parts_after() == ["notes.part"]


@at("folder")
def test_a_file_that_is_named_like_a_folder_stops_no_upload(site, copies, tmp_path, monkeypatch):
    monkeypatch.setattr(raw_copies, "WORTH_LISTING", 1)
    take = send(copies, tmp_path, 0)
    for name in ("chunk-003.tar", "chunk-004"):
        site.overwrite("place", name, b"")
        assert copies.still_there([take]) == {take}


@at("ftp")
def test_a_server_that_says_450_for_a_missing_folder_stops_no_upload(copies, monkeypatch):
    monkeypatch.setattr(FTPHandler, "ftp_LIST", lambda self, _: self.respond("450 No such file"))
    assert copies.send_deleted_list(TaskTakes([], ["e0"], 30, []), []) == (set(), set())


@at("folder")
def test_a_listing_of_bare_names_proves_nothing(transfer, copies, tmp_path, monkeypatch):
    monkeypatch.setattr(raw_copies, "WORTH_LISTING", 1)
    take, listing = send(copies, tmp_path, 3), transfer._remote.listing
    monkeypatch.setattr(transfer._remote, "listing", lambda f: dict.fromkeys(listing(f), ""))
    copies.note_verified()
    assert copies.still_there([take]) == {take}
    transfer.remove([f"{NAME}.sha256"])
    assert copies.still_there([take]) == set()
