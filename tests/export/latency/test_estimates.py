"""Which takes are consulted, and which latency each is given, when it is known what each shows."""

import shutil

import pytest

from tests.support.episodes import label, write_episode
from umi_daemon.export.latency import evidence
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.latency import Evidence, Latency, Reading

WRIST = "left_wrist"


@pytest.fixture
def examined():
    """The takes whose left wrist camera was looked at."""
    return []


@pytest.fixture
def take(monkeypatch, examined):
    """Writes one whose left wrist camera shows a latency of `ms`. With None, it is too still."""
    shown_ms = {}

    def examine(path, slot):
        examined.extend([path.name] * (slot == WRIST))
        if slot != WRIST or shown_ms[path] is None:
            return Evidence()
        return Evidence(readings=[Reading(ms=shown_ms[path], error_ms=3)], decoded=60)

    def write(folder, number, ms=80, **header):
        path = folder / f"episode_{number:06}.mcap"
        shown_ms[path] = ms
        return write_episode(path, seconds=0.2, picture=label, number=number, **header)

    monkeypatch.setattr(evidence, "examine", examine)
    return write


def timed(*files, finder=None):
    sources = (finder or LatencyFinder()).timed([EpisodeFile.read(file) for file in files])
    return [source.latencies for source in sources]


def wrist_ms(*files, finder=None):
    return [latencies[WRIST].ms for latencies in timed(*files, finder=finder)]


def test_an_estimate_serves_earlier_and_still_takes_of_that_camera_alone(take, tmp_path):
    files = [
        take(tmp_path, 0, None),
        take(tmp_path, 1),
        take(tmp_path, 2, None, task_id="other"),
        take(tmp_path, 3, None, cameras={WRIST: {"serial": "SWAPPED"}}),
        take(tmp_path, 4, None, cameras={WRIST: {"latency_ms": 83}}),
    ]
    assert wrist_ms(*files[:4]) == [80, 80, 80, None]
    measured, earlier = (each[WRIST] for each in timed(files[4], files[0]))
    assert (measured.ms, measured.source) == (83, "measured")
    assert (earlier.ms, earlier.source) == (83, "estimated")
    known = LatencyFinder().knowing([Latency(ms=77, source="estimated", camera=earlier.camera)])
    assert wrist_ms(files[0], files[3], finder=known) == [77, None]


def test_without_a_serial_an_estimate_stays_within_its_task(take, tmp_path):
    nameless = {"cameras": {WRIST: {"serial": ""}}}
    moving = take(tmp_path, 0, **nameless)
    still = take(tmp_path, 1, None, task_id="other", **nameless)
    assert wrist_ms(moving, still) == [80, None]


def test_a_backpack_consults_the_takes_that_were_not_asked_for(take, tmp_path):
    take(tmp_path / "project/cups", 1)
    earlier = take(tmp_path / "project/cups", 0, None)
    elsewhere = take(tmp_path / "project/plates", 0, None, task_id="plates")
    finder = LatencyFinder(projects=tmp_path)
    assert wrist_ms(earlier, finder=finder) == wrist_ms(elsewhere, finder=finder) == [80]


def test_new_and_deleted_takes_change_no_estimate_and_few_are_decoded(take, tmp_path, examined):
    files = [take(tmp_path, number, ms) for number, ms in enumerate([80, 80, 84, 84])]
    finder = LatencyFinder(tmp_path / "cache")
    before = wrist_ms(*files[:2], finder=finder)
    assert wrist_ms(*files, finder=finder) == before * 2
    assert examined == [file.name for file in files[:2]]
    assert wrist_ms(*files[2:], finder=finder) == before
    shutil.rmtree(tmp_path / "cache")
    assert wrist_ms(*files[2:], finder=finder) == [84, 84]


def test_takes_that_disagree_each_get_their_own(take, tmp_path):
    assert wrist_ms(take(tmp_path, 0), take(tmp_path, 1, 160)) == [80, 160]
