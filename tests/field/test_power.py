"""What was called done is still so after a power cut."""

import shutil
import zipfile
from contextlib import closing
from unittest.mock import Mock

import pytest

from tests.support.backpack import SMALL
from tests.support.changes import CHANGES, set_the_scene, state_of
from tests.support.crashes.blows import PowerCut
from tests.support.crashes.run import Crashes
from tests.support.data_folder import COPY, DataFolder
from tests.support.datasets import export
from tests.support.episodes import make_header, write_episode
from tests.support.hubs import Clock
from tests.support.power import Power
from umi_daemon.client import Job
from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.export.dataset import lerobot
from umi_daemon.export.dataset.staging import files_in
from umi_daemon.model.episode import Review, Sidecar, sidecar_path
from umi_daemon.model.files import sync, write_json
from umi_daemon.system.updates.keys import make_key_pair
from umi_daemon.upload.destinations import FolderDestination
from umi_daemon.upload.order import Take, TaskTakes
from umi_daemon.upload.raw_copies import RawCopies, fetch_recording
from umi_daemon.upload.transfer import Transfer


@pytest.fixture
def power(tmp_path):
    with Power(tmp_path, [tmp_path / "data", tmp_path / "remote"], size="64M") as power:
        yield power


@pytest.fixture
def data(power, tmp_path):
    return tmp_path / "data"


def contents_of(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


@pytest.mark.long
@pytest.mark.timeout(300)
def test_a_daemon_that_loses_power_harms_no_saved_take(tmp_path):
    """`python -m benchmarks.crashes` does this a hundred times, and measures what a take loses."""
    with Crashes(tmp_path, seed=0, blow=PowerCut) as crashes:
        for activity in ("recording", "saving", "archiving"):
            crashes.survive(activity)


@pytest.mark.long
@pytest.mark.parametrize("name", CHANGES)
def test_a_change_outlasts_a_power_cut_that_comes_right_after_it(tmp_path, name):
    with Power(tmp_path, [root := tmp_path / "data"], size="32M") as power:
        data_folder = DataFolder(root)
        *_, change = set_the_scene(data_folder, name, root / "backup.mcap")
        power.settle()
        change()
        after = state_of(data_folder)
        power.cut()
        data_folder.catalog.close()
        power.restore()
        data_folder.reopen()
        with closing(data_folder.catalog):
            assert (state_of(data_folder), data_folder.catalog.problems) == (after, [])


def test_calibration_stays(power, data):
    store = CalibrationStore(data / "calibration")
    store.store_open_width("G1", 81.5)
    store.zeros_in_doubt.add("left", "G1")
    store.zeros_in_doubt.add("right", "G2")
    store.zeros_in_doubt.remove("left", "G1")
    power.reboot()
    store = CalibrationStore(data / "calibration")
    assert store.open_width_mm("G1") == 81.5
    assert store.zeros_in_doubt.has("right", "G2")
    assert not store.zeros_in_doubt.has("left", "G1")


def test_a_new_signing_key_stays(power, data):
    make_key_pair(data / "key", data / "key.pub")
    made = contents_of(data)
    power.reboot()
    assert contents_of(data) == made


@pytest.mark.parametrize("hard_links", [False, True])
def test_a_dataset_stays_and_its_cache_gives_the_same_again(
    power, data, tmp_path, hard_links, monkeypatch
):
    monkeypatch.setattr(lerobot, "FILES_PER_CHUNK", 1 + hard_links)  # a full chunk is moved
    out, files = data / "dataset", [tmp_path / f"episode_{n:06}.mcap" for n in range(2)]
    for number, file in enumerate(files):
        header = make_header(id=f"e{number}", number=number, **SMALL)
        write_episode(file, seconds=1.1, header=header)
        export(files[: number + 1], out, hard_links=hard_links)
    made = contents_of(out)
    power.reboot()
    assert contents_of(out) == made
    export(files, out)
    export(files, data / "again")
    for name in filter(lambda name: name.endswith((".mp4", "stats.json")), made):
        assert (out / name).read_bytes() == (data / "again" / name).read_bytes() == made[name]


def test_a_downloaded_dataset_stays(power, data):
    dataset = {"meta/info.json": b"{}", "videos/left/0.mp4": b"pictures"}

    def download(_, into):
        with zipfile.ZipFile(into, "w") as archive:
            for name, content in dataset.items():
                archive.writestr(name, content)

    Job(Mock(download=download), "1").download(data / "dataset")
    power.reboot()
    assert contents_of(data / "dataset") == dataset


class TestRawCopies:
    @pytest.fixture(autouse=True)
    def _places(self, data, tmp_path):
        self.remote, self.cursor = tmp_path / "remote", data / "cursor"
        destination = FolderDestination(kind="folder", name="disk", mount_point=str(self.remote))
        self.transfer = Transfer(destination, "place", Clock())
        self.take = Take("e0", 0, tmp_path / "episode_000000.mcap", copies=(COPY,))
        write_episode(self.take.file, id="e0", number=0, seconds=0.1)

    @property
    def copies(self):
        return RawCopies(self.transfer, self.cursor)

    def send(self):
        self.copies.send(self.copies.compare([self.take]))

    def review(self, verdict):
        sidecar = Sidecar(episode_id="e0", review=Review(verdict=verdict))
        write_json(sidecar_path(self.take.file), sidecar)

    def test_what_was_sent_is_not_taken_for_lost(self, power):
        self.send()
        sync(self.cursor)  # as any other writer on that disk does
        power.reboot()
        assert self.copies.still_there([self.take]) == {self.take}

    def test_a_review_that_is_taken_back_after_the_cut_is_sent(self, power, monkeypatch):
        self.review("pass")
        self.send()
        power.settle()
        self.review("fail")
        monkeypatch.setattr(RawCopies, "_remember", lambda *_: power.cut())
        self.copies.send_sidecars([self.take])
        power.restore()
        self.review("pass")
        assert self.copies.with_sidecar_behind([self.take], COPY) == [self.take]

    def test_a_take_that_leaves_the_trash_after_the_cut_is_shown_again(self, power):
        self.send()
        deleted = TaskTakes(takes=[], deleted=["e0"], next_number=1, away=[])
        assert self.copies.send_deleted_list(deleted, []) == ({"e0"}, set())
        sync(self.cursor)
        power.reboot()
        restored = TaskTakes(takes=[self.take], deleted=[], next_number=1, away=[])
        assert self.copies.deleted_list_is_behind(restored, recorded=True)

    def test_a_copy_that_another_program_put_there_is_safe_once_it_counts(self, power, data):
        self.send()
        (sent,) = self.remote.glob("**/place")
        shutil.copytree(sent.rename(self.remote / "elsewhere"), sent)
        sync(sent)
        self.send()
        power.reboot()
        fetch_recording(self.transfer, self.take, data / "back.mcap")
        assert (data / "back.mcap").read_bytes() == self.take.file.read_bytes()
