"""Exports, jobs and playback, through one daemon."""

import io
import json
import shutil
from types import SimpleNamespace

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support.arms import BUILT_IN_URDFS
from tests.support.daemon import Daemon, save_episode
from tests.support.data_folder import LOST
from tests.support.datasets import transcoding_on_a_thread
from tests.support.episodes import ROBOT, drop, frame_number, lose_tracking, true_angle, true_pose
from tests.support.joint_space import TINY, UR5E
from tests.support.waiting import wait_for
from umi_daemon.catalog.models import NewProject, NewTask
from umi_daemon.model.arm import MAX_URDF_BYTES
from umi_daemon.model.calibration import default_tcp_offsets


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daemon")
    with transcoding_on_a_thread(), Daemon(folder, device_id="test-backpack") as daemon:
        data_folder = daemon.data_folder
        tasks = {name: data_folder.add_task(name) for name in ("plates", "flawed", "empty")}
        lab = data_folder.catalog.projects.create(
            NewProject(name="Lab", capture_mode="robot", robot=ROBOT, trainer="lerobot")
        )
        tasks["arm"] = data_folder.catalog.tasks.create(
            lab.id, NewTask(name="arm", instruction="Go")
        )
        eyeless = [drop("head_left"), drop("head_right")]
        flaws = [drop("right_wrist"), lose_tracking("left_tracker", 0.4, 0.8)]
        no_recipe = {"left_tactile_left": {"tactile_recipe": None}}
        no_lens = {"left_wrist": {"fisheye": None}}
        uncalibrated = {"cameras": no_recipe | no_lens, "settings": {"undistort_wrist": True}}
        episodes = {
            "first": save_episode(data_folder, marks=[(0.5, "reach", False)]),
            "second": save_episode(data_folder),
            "archived": data_folder.episodes.archive(data_folder.save().id, confirmed=True),
            "discarded": save_episode(data_folder, discard=LOST, faults=flaws, **uncalibrated),
            "plate": save_episode(data_folder, tasks["plates"], instruction="叠盘子"),
            "robot": save_episode(data_folder, tasks["arm"], mode="robot"),
            "eyeless": save_episode(
                data_folder, mode="dual_gripper_stereo", discard=LOST, faults=eyeless
            ),
            "blocked": data_folder.save(tasks["flawed"], cameras=no_recipe),
        }
        daemon.start_daemon()
        ids = {name: item.id for name, item in (tasks | episodes).items()}
        yield SimpleNamespace(daemon=daemon, cups=daemon.task_id, **ids)


@pytest.fixture
def usb(world, tmp_path):
    usb = {"name": "usb", "kind": "folder", "mount_point": "/", "folder": str(tmp_path)[1:]}
    world.daemon.call("PUT", "/destinations/usb", usb)
    return "usb"


def frame_numbers(content):
    with av.open(io.BytesIO(content)) as video:
        return [frame_number(frame.to_ndarray(format="gray")) for frame in video.decode(video=0)]


def test_a_task_is_exported_and_downloaded(world):
    daemon = world.daemon
    job = daemon.run_job(f"/tasks/{world.cups}/exports", format="lerobot-v3")
    assert (job["state"], job["progress"], job["download"]) == ("done", 1, "cups-lerobot-v3.zip")
    assert job["summary"]["episode_ids"] == [world.first, world.second]
    assert job["notices"][0]["message"] == "Archived episodes are left out: 1"
    archive = daemon.download(job)
    assert archive.testzip() is None
    assert json.loads(archive.read("meta/info.json"))["total_episodes"] == 2
    video = archive.read("videos/observation.images.left_wrist/chunk-000/file-001.mp4")
    assert frame_numbers(video) == list(range(32))
    assert daemon.get(f"/jobs?kind=export&task_id={world.cups}")["items"][0] == job
    assert daemon.get("/jobs?kind=upload") == {"items": [], "total": 0}


def test_the_full_export_is_the_default_whatever_the_project_names(world):
    job = world.daemon.run_job(f"/tasks/{world.arm}/exports")
    assert (job["download"], job["training_command"]) == ("arm-lerobot-v3.zip", None)


@pytest.mark.parametrize(
    ("trainer", "file", "program"),
    [
        ("lerobot", "meta/info.json", "lerobot-train"),
        ("umi", "dataset.zarr.zip", "train.py"),
        ("groot", "meta/modality.json", "finetune"),
    ],
)
def test_a_trainers_export_is_checked_made_and_downloaded(world, trainer, file, program):
    daemon = world.daemon
    options = {"trainer": trainer, "hands": "right", "cameras": ["Wrist"], "size": " 32 X 32"}
    request = {"tasks": [world.plates], "smooth_ms": 300, "open_width_mm": 80, **options}
    checked = daemon.post("/exports/precheck", request)
    assert (checked["blockers"], checked["episodes"][0]["included"]) == ([], True)
    job = daemon.run_job("/exports", precheck_id=checked["id"], **request)
    summary, archive = job["summary"], daemon.download(job)
    assert (job["download"], summary["cameras"]) == (f"plates-for-{trainer}.zip", ["right_wrist"])
    command = summary["training_command"]
    assert program in command and "$DATASET" in command and str(daemon.data_dir) not in command
    assert file in archive.namelist() and command in archive.read("README.md").decode()


def test_an_export_in_joint_space_takes_the_largest_urdf_and_never_repeats_it(world):
    daemon, urdf = world.daemon, BUILT_IN_URDFS["ur5e"]
    urdf += f"<!--{'padding ' * ((MAX_URDF_BYTES - len(urdf)) // 8 - 1)}-->"
    request = {"tasks": [world.plates], "hands": "right", **UR5E, **TINY, "robot": urdf}

    checked = daemon.post("/exports/precheck", request)
    job = daemon.run_job("/exports", precheck_id=checked["id"], **request)

    assert (checked["blockers"], job["summary"]["arm"]) == ([], checked["arm"])
    assert "stands upright" in checked["arm"]["words"][1]["message"]
    assert (job["robot"], job["download"]) == ("ur5e", "plates-lerobot-v3-ur5e-joints.zip")
    arms = json.loads(daemon.download(job).read("meta/robot.json"))["arms"]
    assert {side: arm["base"] for side, arm in arms.items()} == {"right": UR5E["base"]["right"]}
    assert "padding" not in json.dumps([checked, job])


def test_an_uploads_precheck_shows_the_placement_that_the_destination_has(world, usb):
    daemon, options = world.daemon, {"robot": "ur5e", "hands": "right", **TINY}
    daemon.run_job(f"/tasks/{world.plates}/uploads", destination=usb, **options | UR5E)
    request = {"tasks": [world.plates], "destination": usb, **options}

    stands = daemon.post("/exports/precheck", request)["arm"]["placement"]["stands"]
    [blocker] = daemon.post("/exports/precheck", request | UR5E | {"joint_speeds": [9]})["blockers"]

    assert stands["right"]["base"] == UR5E["base"]["right"]
    assert blocker["code"] == "cannot_append" and "joint speeds" in blocker["message"]


def test_an_arm_that_cannot_serve_is_refused_before_any_job(world, usb):
    daemon = world.daemon
    for task, robot, code in [
        (world.plates, "<robot", "invalid_urdf"),
        (world.arm, "ur5e", "needs_grippers"),
    ]:
        for route, more in (("exports", {}), ("uploads", {"destination": usb})):
            answer = daemon.request("POST", f"/tasks/{task}/{route}", {"robot": robot, **more})
            assert (answer.status, answer.json["code"]) == (400, code)


def test_a_choice_that_cannot_be_met_is_told_by_the_precheck(world):
    for task, choice, code in [
        (world.plates, {"trainer": "lerobot", "cameras": ["head"]}, "unknown_camera"),
        (world.arm, {"trainer": "umi"}, "needs_grippers"),
        (world.arm, {"robot": "ur5e"}, "needs_grippers"),
    ]:
        [blocker] = world.daemon.post("/exports/precheck", {"tasks": [task], **choice})["blockers"]
        assert blocker["code"] == code and blocker["message_zh"]


def test_chosen_episodes_of_several_tasks_make_one_dataset(world):
    choice = {"episodes": [world.second, world.plate], "without_cameras": ["left_wrist"]}
    job = world.daemon.run_job("/exports", project=world.daemon.project_id, **choice)
    archive = world.daemon.download(job)
    assert job["download"] == "Kitchen-lerobot-v3.zip"
    tasks = pq.read_table(io.BytesIO(archive.read("meta/tasks.parquet")))["task"].to_pylist()
    assert tasks == ["Stack the cups", "叠盘子"]
    assert not [name for name in archive.namelist() if "left_wrist" in name]


def test_a_selection_alone_names_the_takes_of_an_export(world):
    daemon = world.daemon
    for episode_id in (world.second, world.plate, world.robot):
        daemon.call("PATCH", f"/episodes/{episode_id}", {"tags": ["best"]})
    request = {"selection": {"project": ["kitchen"], "tag": ["Best"]}, "cameras": ["left_wrist"]}
    shown = daemon.post("/exports/precheck", request)
    job = daemon.run_job("/exports", precheck_id=shown["id"], **request)
    assert job["summary"]["episode_ids"] == [world.second, world.plate]
    assert [task["name"] for task in job["tasks"]] == ["cups", "plates"]
    assert "archived" not in [notice["code"] for notice in job["notices"]]
    both = request | {"tasks": [world.cups], "episodes": [world.first, world.second]}
    [checked] = daemon.post("/exports/precheck", both)["episodes"]
    assert checked["episode_id"] == world.second


def test_a_precheck_with_the_present_calibration_is_outdated_by_calibrating(world):
    daemon, request = world.daemon, {"present_calibration": True}
    assert (
        daemon.request("POST", f"/tasks/{world.cups}/exports", request).json["code"]
        == "gripper_needed"
    )
    rig_file = daemon.backpack.config.calibration_folder / "rig.json"
    rig_file.parent.mkdir(exist_ok=True)
    for latency_ms, paths in [(30, []), (60, ["exports", "uploads"])]:
        rig_file.write_text(json.dumps({"latencies_ms": {"cam_high": latency_ms}}))
        for path in paths:
            answer = daemon.request("POST", f"/tasks/{world.arm}/{path}", request)
            assert answer.json["code"] == "precheck_outdated"
        request["precheck_id"] = daemon.post("/exports/precheck", request | {"tasks": [world.arm]})[
            "id"
        ]
    job = daemon.run_job(f"/tasks/{world.arm}/exports", **request)
    rig_file.unlink()
    assert "60 ms" in daemon.download(job).read("README.md").decode()


def test_the_precheck_and_a_failed_job_name_the_blocked_episode(world):
    checked = world.daemon.post("/exports/precheck", {"tasks": [world.plates, world.flawed]})
    blockers = {e["episode_id"]: [b["code"] for b in e["blockers"]] for e in checked["episodes"]}
    assert blockers == {world.plate: [], world.blocked: ["missing_tactile_recipe"]}
    job = world.daemon.run_job(f"/tasks/{world.flawed}/exports")
    assert (job["state"], job["error"]["code"]) == ("failed", "missing_tactile_recipe")
    assert "episode_000000.mcap" in job["error"]["message"]
    assert world.daemon.request("GET", f"/jobs/{job['id']}/download").status == 409


def test_an_export_that_names_its_precheck_is_refused_once_a_review_has_changed(world):
    daemon, path = world.daemon, f"/tasks/{world.plates}/exports"
    shown = {"precheck_id": daemon.post("/exports/precheck", {"tasks": [world.plates]})["id"]}
    daemon.call("PATCH", f"/episodes/{world.plate}", {"review": {"verdict": "fail"}})
    answer = daemon.request("POST", path, shown)
    assert (answer.status, answer.json["code"]) == (409, "precheck_outdated")
    daemon.call("PATCH", f"/episodes/{world.plate}", {"review": None})
    (take,) = daemon.run_job(path, **shown)["summary"]["takes"]
    assert (take["episode_id"], take["episodes"], take["used_s"]) == (world.plate, 1, 1.1)


def test_a_wrong_request_starts_no_job(world):
    before = world.daemon.get("/jobs")["total"]
    cups = f"/tasks/{world.cups}/exports"
    for path, body, status, words in [
        (cups, {"format": "hdf5"}, 400, "format"),
        (cups, {"trainer": "act"}, 400, "'lerobot', 'umi' or 'groot'"),
        (cups, {"trainer": "umi", "format": "mcap"}, 400, "UMI takes umi-zarr, not mcap"),
        (cups, {"trainer": "groot", "codec": "av1"}, 400, "GR00T takes h264"),
        (cups, {"size": "321x240"}, 400, "size: give WIDTHxHEIGHT"),
        (cups, {"hands": "none"}, 400, "hands"),
        (cups, {"smooth_ms": 5}, 400, "smooth_ms: give"),
        (f"/tasks/{world.arm}/exports", {"trainer": "umi"}, 400, "records a robot"),
        (f"/tasks/{world.arm}/uploads", {"trainer": "groot"}, 400, "records a robot"),
        (cups, {"episodes": []}, 400, "episodes"),
        (cups, {"episodes": [world.plate]}, 400, "another task"),
        (cups, {"episodes": [world.archived]}, 409, "restore it first"),
        (cups, {"episodes": [world.discarded]}, 409, "rescue it first"),
        (f"/tasks/{world.empty}/exports", {}, 409, "no episode"),
        ("/tasks/none/exports", {}, 404, "none"),
        ("/exports", {}, 400, "tasks or project"),
        ("/exports", {"selection": {"task": ["cups", "cpus"]}}, 404, "cpus"),
        ("/exports", {"selection": {"tag": ["unused"]}}, 409, "no episode"),
        (cups, {"present_calibration": True, "corrections": {}}, 400, "either"),
        ("/jobs/none/cancel", {}, 404, "no job"),
    ]:
        answer = world.daemon.request("POST", path, body)
        assert answer.status == status and words in answer.json["message"], (body, answer)
    assert world.daemon.get("/jobs")["total"] == before


def test_the_timeline_follows_the_true_motion(world):
    world.daemon.call("PATCH", f"/episodes/{world.first}", {"subtask_names": ["", "放下"]})
    timeline = world.daemon.get(f"/episodes/{world.first}/timeline")
    anchor, times_s = true_pose("head", 0).levelled().inverse(), timeline["times_s"]
    offset = default_tcp_offsets()["right"]
    tcps = [anchor.compose(true_pose("right_tracker", t).compose(offset)) for t in times_s]
    hand, positions = timeline["hands"]["right"], np.array([tcp.position for tcp in tcps])
    assert np.allclose(hand["positions"], positions, atol=1e-3)
    alike = np.sum(np.array(hand["orientations"]) * [tcp.orientation for tcp in tcps], axis=1)
    assert np.allclose(abs(alike), 1, atol=1e-3)
    assert np.allclose(hand["openings"], [true_angle("right", t) for t in times_s], atol=1e-3)
    speeds = np.linalg.norm(np.diff(positions, axis=0), axis=1) * 30
    assert np.allclose(hand["speeds_m_s"][:-1], speeds, atol=0.01)
    heads = [anchor.compose(true_pose("head", t)).position for t in times_s]
    assert np.allclose(timeline["head"]["positions"], heads, atol=1e-3)
    assert [(s["name"], s["succeeded"], s["span_s"]) for s in timeline["subtasks"]] == [
        ("reach", False, [0, 0.5]),
        ("放下", True, [0.5, pytest.approx(timeline["duration_s"], abs=1e-3)]),
    ]


def test_a_video_is_served_in_ranges_and_prepared_again_once_evicted(world):
    daemon, path = world.daemon, f"/episodes/{world.first}/videos"
    whole = daemon.request("GET", f"{path}/left_wrist").content
    assert frame_numbers(whole) == list(range(32))
    shutil.rmtree(daemon.data_dir / "prepared" / world.first)
    part = daemon.request("GET", f"{path}/left_wrist", headers={"Range": "bytes=10-99"})
    assert part == (206, whole[10:100])
    assert daemon.request("GET", f"{path}/head_left").json["code"] == "video_not_found"
    assert daemon.request("GET", f"/episodes/{world.archived}/timeline").json["code"] == "archived"


def test_a_discarded_take_plays_without_a_camera_a_recipe_and_a_lens(world):
    timeline = world.daemon.get(f"/episodes/{world.discarded}/timeline")
    videos = {video["slot"]: video for video in timeline["videos"]}
    assert len(videos) == 5 and "right_wrist" not in videos
    assert not videos["left_tactile_left"]["rectified"] and not videos["left_wrist"]["rectified"]
    (gap,) = (cut for cut in timeline["usage"]["cuts"] if cut["reason"] == "tracking_gap")
    assert np.allclose(gap["span_s"], (0.4, 0.8), atol=0.07)
    (lost,) = (flag for flag in timeline["flags"] if flag["code"] == "tracking_lost")
    assert np.allclose(lost["spans_s"], [(0.4, 0.8)], atol=0.07)


def test_a_take_with_no_head_picture_still_shows_its_head_and_hands(world):
    eyeless, usual = (
        world.daemon.get(f"/episodes/{id}/timeline") for id in (world.eyeless, world.second)
    )
    assert len(eyeless["videos"]) == 6 and eyeless["usage"]["used_s"] == 0
    assert (eyeless["head"], eyeless["hands"]) == (usual["head"], usual["hands"])


def test_a_robot_take_plays_with_its_columns(world):
    timeline = world.daemon.get(f"/episodes/{world.robot}/timeline")
    assert (timeline["hands"], timeline["head"]) == ({}, None)
    series = {found["key"]: found for found in timeline["series"]}
    assert series.keys() == set(ROBOT["columns"].values())
    assert series["observation.qpos"]["names"][0] == "left.shoulder"
    shoulder = series["observation.qpos"]["values"][0]
    assert np.allclose(shoulder, np.sin(timeline["times_s"]), atol=1e-3)


def test_a_cancelled_export_leaves_nothing(world):
    daemon = world.daemon
    job = daemon.post(f"/tasks/{world.cups}/exports", {"codec": "av1"})
    folder = daemon.data_dir / "jobs" / job["id"]
    wait_for(folder.exists)
    assert daemon.post(f"/jobs/{job['id']}/cancel")["state"] == "cancelled"
    wait_for(lambda: not folder.exists())
