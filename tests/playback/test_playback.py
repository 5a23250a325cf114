"""Timelines and videos over HTTP: what is kept of a take, and how it follows edits."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.daemon import Daemon, save_episode
from tests.support.datasets import frame_numbers, plan, transcoding_on_a_thread
from tests.support.episodes import MEASURED, alter, drop, lose_tracking
from tests.support.parts import JOINTS_ONLY, LEFT, RIGHT
from tests.support.pools import ThreadPool
from umi_daemon.catalog.models import EpisodeChange
from umi_daemon.jobs.preparation import SETTLE_S
from umi_daemon.model.episode import Flag
from umi_daemon.playback import kept_streams
from umi_daemon.web.routes import playback as routes

TRIM = {"start_s": 0.5, "end_s": 2.5}


@pytest.fixture
def encodes():
    with transcoding_on_a_thread() as jobs:
        yield jobs


@pytest.fixture
def reads(monkeypatch):
    """Grows whenever playback reads a recording's samples."""
    files, read = [], kept_streams.read_streams
    monkeypatch.setattr(kept_streams, "read_streams", lambda f: files.append(f) or read(f))
    return files


@pytest.fixture
def daemon(tmp_path, encodes):
    with Daemon(tmp_path, speed=0, new_pool=ThreadPool) as daemon:
        yield daemon


def started_with(daemon, **take):
    episode = save_episode(daemon.data_folder, **take)
    daemon.start_daemon()
    return f"/episodes/{episode.id}"


def cuts(timeline):
    return [(cut["reason"], cut["stream"], cut["span_s"]) for cut in timeline["usage"]["cuts"]]


def test_a_timeline_outlasts_a_restart_and_follows_edits_without_new_work(daemon, encodes, reads):
    gap = [drop("cam_high", 2.7, 3.2)]
    path = started_with(daemon, mode="robot", seconds=4.5, marks=[(1, "reach", True)], faults=gap)
    first = daemon.get(f"{path}/timeline")
    assert [reason for reason, *_ in cuts(first)] == ["camera_gap"]
    daemon.restart_daemon()
    assert daemon.get(f"{path}/timeline") == first

    marks = [{"time_s": 0.8, "name": "抓", "succeeded": False}, *first["marks"]]
    daemon.call("PATCH", path, {"trim": TRIM, "marks": marks, "instruction": "Wave"})
    daemon.call("PUT", f"{path}/subtasks/2", {"name": "rest"})
    edited = daemon.get(f"{path}/timeline")
    assert (edited["trim"], edited["marks"], edited["recorded_marks"]) == (TRIM, marks, marks[1:])
    assert [(s["name"], s["succeeded"], s["span_s"]) for s in edited["subtasks"]] == [
        ("抓", False, [0, 0.8]),
        ("reach", True, [0.8, 1]),
        ("rest", True, [1, 4.5]),
    ]
    assert cuts(edited) == [("trimmed", "", [0, 0.5]), ("trimmed", "", [2.5, 4.5])]
    (exported,) = plan(daemon.episode_file(daemon.get(path))).checks
    assert edited["usage"]["used_s"] == daemon.get(path)["used_s"] == exported.usage.used_s == 2
    assert all(edited[key] == first[key] for key in ("duration_s", "videos", "series", "flags"))
    markup = daemon.get(f"{path}/timeline/markup")
    assert markup.items() < edited.items() and "series" not in markup

    for _ in range(2):
        daemon.post(f"{path}/undo")
    assert daemon.get(f"{path}/timeline") == first
    assert daemon.get(path)["used_s"] == first["usage"]["used_s"]
    assert (len(encodes), len(reads)) == (2, 1)


def test_a_timeline_follows_a_move_even_during_its_first_view(daemon, monkeypatch):
    def moving_first(file):
        daemon.backpack.catalog.episodes.change(episode_id, EpisodeChange(task_id=plates.id))
        return read(file)

    plates, read = daemon.data_folder.add_task("plates"), kept_streams.read_streams
    monkeypatch.setattr(kept_streams, "read_streams", moving_first)
    episode_id = (path := started_with(daemon, mode="robot")).rpartition("/")[2]
    assert daemon.get(f"{path}/timeline")["usage"]["used_s"] == 1.1
    flag = Flag(code="blurred_camera", detail="Found later")
    daemon.backpack.catalog.episodes.add_flags(episode_id, [flag])
    assert [each["code"] for each in daemon.get(f"{path}/timeline")["flags"]] == [flag.code]


@pytest.mark.parametrize("pattern", ["timeline-*", "use-*", "streams-*"])
def test_a_kept_file_that_is_damaged_is_made_again(daemon, encodes, pattern):
    path = started_with(daemon, mode="robot")
    first = daemon.get(f"{path}/timeline")
    (kept,) = daemon.data_dir.glob(f"prepared/*/{pattern}")
    kept.write_bytes(kept.read_bytes()[:50])
    assert daemon.get(f"{path}/timeline") == first
    daemon.call("PATCH", path, {"trim": {"start_s": 0, "end_s": 1}})
    assert daemon.get(f"{path}/timeline")["usage"]["used_s"] == 1
    assert len(encodes) == 2


def test_a_trim_is_measured_even_where_nothing_is_prepared(daemon, encodes):
    path = started_with(daemon, mode="robot", seconds=3)
    daemon.call("PATCH", path, {"trim": TRIM})
    daemon.wait_for(lambda: daemon.get(path)["used_s"] == 2)
    daemon.post(f"{path}/undo")
    daemon.wait_for(lambda: daemon.get(path)["used_s"] == 3)
    assert not encodes


def test_only_the_trim_that_stays_is_prepared_for_its_export(tmp_path, encodes):
    preparing = {"prepare_between_takes": True}
    with Daemon(tmp_path, speed=0, new_pool=ThreadPool, export=preparing) as daemon:
        path = started_with(daemon, mode="robot", seconds=3)
        for end_s in (2, 2.5):
            daemon.call("PATCH", path, {"trim": TRIM | {"end_s": end_s}})
            daemon.let_run(SETTLE_S * 0.6)
            assert (daemon.get(path)["used_s"], encodes) == (end_s - 0.5, [])
        daemon.let_run(SETTLE_S * 0.6)
        assert not daemon.status()["preparation"]["waiting"]
        assert [len(job.times_ns) for job in encodes] == [90, 90, 60, 60]
        job = daemon.run_job(f"/tasks/{daemon.task_id}/exports")
        assert (job["summary"]["takes"][0]["used_s"], len(encodes)) == (2, 4)


@pytest.mark.parametrize(
    "fault", [drop("head"), pytest.param(lose_tracking("head"), marks=pytest.mark.long)]
)
def test_the_hands_are_drawn_without_a_head(daemon, fault):
    usual = save_episode(daemon.data_folder, seconds=0.4, cameras=MEASURED)
    path = started_with(daemon, seconds=0.4, cameras=MEASURED, faults=[fault])
    headless, usual = daemon.get(f"{path}/timeline"), daemon.get(f"/episodes/{usual.id}/timeline")
    assert headless["head"] is None and usual["head"]
    assert headless["times_s"] == usual["times_s"]
    (left, right), (true_left, true_right) = (
        [np.array(hand["positions"]) for hand in each["hands"].values()]
        for each in (headless, usual)
    )
    assert np.allclose(left - right, true_left - true_right, atol=1e-3)  # so it faces the same way
    assert np.allclose(left - left[0], true_left - true_left[0], atol=1e-3)
    assert left[0][0] > 0 > left[0][2]  # ahead and below, where the view looks
    assert headless["hands"]["left"]["openings"] == usual["hands"]["left"]["openings"]
    assert cuts(headless) == [("tracking_gap", "head", [0, pytest.approx(0.367, abs=0.001)])]
    assert daemon.get(path)["used_s"] == 0


def test_a_hand_or_a_jaw_that_gave_nothing_is_not_made_up(daemon):
    faults = [lose_tracking("left_tracker"), drop("right_encoder")]
    path = started_with(daemon, seconds=0.4, cameras=MEASURED, faults=faults)
    timeline = daemon.get(f"{path}/timeline")
    assert list(timeline["hands"]) == ["right"] and timeline["hands"]["right"]["openings"] == []
    assert [stream for _, stream, _ in cuts(timeline)] == ["left_tracker", "right_gripper"]
    assert len(timeline["videos"]) == 6 and timeline["usage"]["used_s"] == 0


def test_a_video_has_its_index_first_and_comes_in_pieces(daemon, monkeypatch):
    monkeypatch.setattr(routes, "PIECE_BYTES", 1000)
    path = started_with(daemon, mode="robot")
    video = daemon.get(f"{path}/timeline")["videos"][0]
    url = f"{path}/videos/{video['slot']}?version={video['version']}"
    whole = daemon.request("GET", url).content
    assert whole.index(b"moov") < whole.index(b"mdat")
    (file,) = daemon.data_dir.glob(f"prepared/*/{video['version']}.mp4")
    assert file.read_bytes() == whole and frame_numbers(file) == [*range(33)]

    def ranged(span, query="&in_pieces=true"):
        return daemon.request("GET", url + query, headers={"Range": f"bytes={span}"})

    assert ranged("10-") == ranged("10-99999") == (206, whole[10:1010])
    assert ranged("0-1") == (206, whole[:2])
    assert ranged("-5") == ranged(f"{len(whole) - 5}-") == (206, whole[-5:])
    assert ranged(f"{len(whole)}-").status == ranged("9-x").status == 416
    assert ranged("10-", "") == (206, whole[10:])
    assert daemon.request("GET", f"{url}&in_pieces=true") == (200, whole)
    assert daemon.request("GET", f"{url}0").json["code"] == "video_not_found"


def test_a_robot_in_parts_and_with_no_camera_is_plotted_from_what_is_kept(daemon, reads):
    def by_turns(sample):
        """Each arm is read at every other instant."""
        places = (LEFT, RIGHT)[sample.sequence % 2]
        return replace(sample, places=places, values=tuple(sample.values[at] for at in places))

    robot = JOINTS_ONLY | {"cameras": {}, "names": {"action_qpos": ["a", "b"]}}
    faults = [alter("qpos", by_turns)]
    path = started_with(daemon, mode="robot", seconds=2, settings={"robot": robot}, faults=faults)
    timeline = daemon.get(f"{path}/timeline")
    state, action = timeline["series"]
    assert (timeline["videos"], timeline["flags"], action["names"]) == ([], [], ["a", "b"])
    wanted = [np.sin(np.array(timeline["times_s"]) + joint) for joint in range(6)]
    np.testing.assert_allclose(
        np.array(state["values"])[:, 1:-1], np.array(wanted)[:, 1:-1], atol=2e-3
    )
    daemon.call("PATCH", path, {"trim": {"start_s": 0.5, "end_s": 1.5}})
    assert daemon.get(f"{path}/timeline")["usage"]["used_s"] == 1 and len(reads) == 1


def test_the_next_state_is_not_plotted_as_the_commands(daemon):
    robot = JOINTS_ONLY | {"cameras": {}, "action_source": "next_state"}
    path = started_with(daemon, mode="robot", seconds=2, settings={"robot": robot})
    assert [each["stream"] for each in daemon.get(f"{path}/timeline")["series"]] == ["qpos"]
