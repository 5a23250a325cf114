import asyncio
import math
import subprocess
import sys
from itertools import islice, permutations

import pytest

from tests.support.batches import LEFT, MS, RIGHT, ROBOT, SIZE, WireBridge, framed, post_batch
from tests.support.daemon import Daemon
from tests.support.mcap_files import reference_messages
from tests.support.pools import ThreadPool
from umi_daemon.imaging.jpeg import picture_size
from umi_daemon.recording.reader import read_summary


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), speed=0, new_pool=ThreadPool) as daemon:
        daemon.start_daemon()
        yield daemon


@pytest.fixture
def daemon(running):
    running.request("POST", "/recording/cancel")
    running.new_task("robot", robot=ROBOT)
    running.let_run(2)  # by when the last test's bridges are gone
    return running


class Saved:
    """Stops the take, and reads its file."""

    def __init__(self, daemon):
        asked_s = daemon.clock.now_s()
        episode = daemon.post("/recording/stop")
        self.waited_s = daemon.clock.now_s() - asked_s
        path = daemon.episode_file(episode)
        self.header, self.result = read_summary(path)
        self.messages = reference_messages(path)
        self.flags = {(flag.code, flag.stream): flag for flag in self.result.flags}
        self.started_ns = self.header.started_monotonic_ns
        self.stopped_ns = self.started_ns + round(self.result.duration_s * 1e9)

    def times_ns(self, topic):
        return [each.publish_time - self.header.wall_offset_ns for each, _ in self.messages[topic]]

    def within(self, times_ns):
        return [each for each in times_ns if self.started_ns <= each <= self.stopped_ns]

    def marks(self, stream):
        return {vector.values[-1] for _, vector in self.messages[f"/robot/{stream}"]}


def refused(daemon):
    """The gate and the message of a start's refusal, which the checklist shows too."""
    answer = daemon.request("POST", "/recording/start")
    assert answer.status == 409
    assert daemon.failing_gates()[answer.json["code"]] == answer.json["message"]
    assert "{" not in daemon.spoken[-1]
    return answer.json["code"], answer.json["message"]


def publish(daemon, stream, values):
    body = {"vectors": [{"stream": stream, "values": values}]}
    return daemon.request("POST", "/robot/vectors", body)


@pytest.mark.parametrize("stall", [None, "in the middle", "over the stop"])
def test_a_take_has_what_was_captured_within_it_at_its_true_time(daemon, stall):
    with WireBridge(daemon, late_ms=100) as bridge:
        daemon.post("/recording/start")
        daemon.let_run(0.5)
        bridge.stalled = stall is not None
        resume = daemon.loop.call_later, 1.5 if stall == "over the stop" else 0.7
        daemon.loop.call_soon_threadsafe(*resume, setattr, bridge, "stalled", False)
        daemon.let_run(1)
        take = Saved(daemon)
    wanted_ns = take.within(bridge.captured_ns)
    for topic in ("/robot/qpos", "/camera/top/jpeg"):
        assert take.times_ns(topic) == pytest.approx(wanted_ns, abs=MS)
    held_ns = max(each for each in bridge.captured_ns if each < take.started_ns)
    assert take.times_ns("/robot/action_qpos") == pytest.approx([held_ns, *wanted_ns], abs=MS)
    assert (take.flags, take.header.rig.bridge) == ({}, "ros2")
    assert take.waited_s < (0.7 if stall == "over the stop" else 0.2)


def test_a_batch_that_is_sent_again_is_taken_once(daemon):
    with WireBridge(daemon) as bridge:
        daemon.post("/recording/start")
        bridge.stalled = True
        daemon.let_run(0.1)
        bridge.lose(3, -50, -10, "Too slow.", camera="top")
        body = bridge.next_batch()
        assert [post_batch(daemon, body).json["taken"] for _ in range(2)] == [True, True]
        bridge.stalled = False
        take = Saved(daemon)
    assert take.times_ns("/robot/qpos") == pytest.approx(take.within(bridge.captured_ns), abs=MS)
    assert take.result.counts["/camera/top/jpeg"].lost == 3


def test_a_bridge_learns_the_declaration_and_what_it_routed_for_another_is_left_out(daemon):
    bridge = WireBridge(daemon)
    first = bridge.answer = post_batch(daemon, bridge.next_batch()).json
    assert (first["taken"], first["project_id"]) == (False, daemon.project_id)
    assert first["robot"]["arms"] == ROBOT["arms"]
    for changes in ({"revision": "older"}, {"project_id": "another"}):
        bridge.hear()
        assert post_batch(daemon, bridge.next_batch(**changes)).json == first
        assert list(daemon.failing_gates()) == ["streams", "cameras"]
    bridge.hear()
    assert post_batch(daemon, bridge.next_batch()).json == first | {"taken": True, "robot": None}
    assert not daemon.failing_gates()
    daemon.new_task("robot", robot=ROBOT)  # the same names, but maybe another robot
    assert list(daemon.failing_gates()) == ["streams", "cameras"]
    daemon.new_task("dual_gripper")
    answer = post_batch(daemon, bridge.next_batch()).json
    assert (answer["taken"], answer["project_id"], answer["robot"]) == (False, None, None)


def test_a_bridge_learns_that_the_arms_have_changed_places(daemon):
    bridge = WireBridge(daemon)
    bridge.answer = post_batch(daemon, bridge.next_batch()).json
    robot = ROBOT | {"arms": dict(reversed(ROBOT["arms"].items()))}
    path = f"/projects/{daemon.project_id}/settings"
    daemon.call("PUT", path, {"capture_mode": "robot", "robot": robot})
    answer = post_batch(daemon, bridge.next_batch()).json
    assert (answer["taken"], [*answer["robot"]["arms"]]) == (False, ["right", "left"])


def test_a_faulty_batch_is_refused_whole_and_says_why(daemon):
    bridge = WireBridge(daemon)
    bridge.answer = post_batch(daemon, bridge.next_batch()).json
    good = {"stream": "qpos", "values": [0] * 6, "capture_ns": 0}
    loss = {"count": 1, "from_ns": 0, "to_ns": 0, "problem": "Gone."}
    for body, status, words in [
        (b"", 400, "length of its JSON"),
        (b'{"bridge": "a"}', 400, "length of its JSON"),
        (framed([]), 400, "give an object"),
        (bridge.next_batch() + bytes(8 << 20), 413, "8,388,608"),
        (bridge.next_batch(vectors=[good]) + b"12", 400, "0 bytes are listed, and 2 came"),
        (bridge.next_batch(vectors=[good] * 1001), 400, "vectors"),
        (bridge.next_batch(vectors=[good | {"values": [[0]]}]), 400, "values"),
        (bridge.next_batch(vectors=[good, good | {"places": [6]}]), 400, "under 6"),
        (bridge.next_batch(vectors=[good, good | {"places": [1, 1]}]), 400, "must differ"),
        (bridge.next_batch(losses=[loss]), 400, "either a stream or a camera"),
    ]:
        answer = post_batch(daemon, body)
        assert (answer.status, words in answer.json["message"]) == (status, True), answer
    assert "qpos" not in daemon.status()["devices"]["streams"]


def test_losses_count_once_with_their_cause_and_only_within_the_take(daemon):
    with WireBridge(daemon) as bridge:
        daemon.post("/recording/start")
        bridge.lose(50, -900, -300, "Before the take.", stream="qpos")
        daemon.let_run(1)
        bridge.lose(10, -2000, 0, "The queue was full.", stream="qpos")
        bridge.lose(2, -100, -60, "A picture was cut short.", camera="top")
        daemon.let_run(0.2)
        status = daemon.status()
        take = Saved(daemon)
    assert status["recording"]["lost"] == pytest.approx(5 + 2, abs=1)
    assert status["devices"]["bridges"][0]["lost"] == 62
    assert "A picture was cut short." in status["warnings"][0]["message"]
    lost = {topic: each.lost + each.missed for topic, each in take.result.counts.items()}
    assert (lost["/camera/top/jpeg"], sum(lost.values())) == (2, status["recording"]["lost"])
    assert "The queue was full" in take.flags["dropped_samples", "qpos"].detail
    causes = [event.loss.problem for _, event in take.messages["/events"]]
    assert causes == ["The queue was full.", "A picture was cut short."]


@pytest.mark.parametrize("dead_s", [0.1, 3])
def test_a_bridge_that_dies_flags_the_take_and_no_other_replaces_it(daemon, dead_s):
    with WireBridge(daemon, mark=1) as first:
        daemon.post("/recording/start")
        daemon.let_run(1.2)
    with WireBridge(daemon, mark=2) as second:
        daemon.let_run(dead_s)
        assert "Stop the take" in second.answer["problem"]
        assert ("bridge is gone" in daemon.status()["feeds"]["top"]["problem"]) == (dead_s > 2)
        take = Saved(daemon)
        assert take.waited_s < 2.2
        assert (take.marks("qpos"), take.marks("action_qpos")) == ({1}, {1})
        assert len(take.messages["/camera/top/jpeg"]) == len(take.within(first.captured_ns))
        assert "bridge was gone" in take.flags["dropped_samples", "qpos"].detail
        if dead_s > 1:
            assert take.result.used_s == pytest.approx(1.2, abs=0.2)
        daemon.wait_until_ready()
        daemon.post("/recording/start")
        daemon.let_run(0.2)
        take = Saved(daemon)
    assert take.marks("qpos") == {2}
    assert take.times_ns("/robot/qpos") == pytest.approx(take.within(second.captured_ns), abs=MS)


def test_a_bridge_that_died_just_before_a_take_does_not_keep_its_successor_out(daemon):
    with WireBridge(daemon, mark=1):
        pass
    daemon.let_run(0.1)
    daemon.post("/recording/start")
    daemon.let_run(1)
    with WireBridge(daemon, mark=2):
        daemon.let_run(1)
        take = Saved(daemon)
    assert (take.marks("qpos"), take.marks("action_qpos")) == ({2}, {2})
    assert len(take.messages["/camera/top/jpeg"]) > 25
    assert take.flags


def test_nothing_disturbs_a_stop_that_waits_for_a_bridge(daemon):
    async def ask(after_s, method, path, body=None):
        await asyncio.sleep(after_s)
        async with daemon._http.request(method, f"{daemon.url}/api/v1{path}", json=body) as answer:
            return answer.status

    async def all_at_once():
        asyncio.get_running_loop().call_later(1, setattr, bridge, "stalled", False)
        settings = {"capture_mode": "dual_gripper"}
        return await asyncio.gather(
            ask(0, "POST", "/recording/stop"),
            ask(0.2, "POST", "/recording/cancel"),
            ask(0.3, "PUT", f"/projects/{daemon.project_id}/settings", settings),
            ask(0.4, "PUT", "/target", {"task_id": daemon.task_id}),
            ask(0.5, "POST", "/recording/start"),
        )

    with WireBridge(daemon) as bridge:
        daemon.post("/recording/start")
        daemon.let_run(1)
        bridge.stalled = True
        daemon.let_run(0.2)
        assert daemon.on_loop(all_at_once()) == [200, 409, 409, 409, 200]
        daemon.let_run(0.3)
        daemon.post("/recording/cancel")
        (first,) = daemon.episodes()
        daemon.post("/recording/redo")
        daemon.let_run(1.1)
        take = Saved(daemon)
    assert (first["flags"], take.flags, take.header.replaces) == ([], {}, first["id"])
    assert take.times_ns("/robot/qpos") == pytest.approx(take.within(bridge.captured_ns), abs=MS)


def test_with_pairing_a_robots_routes_need_a_token(tmp_path):
    with Daemon(tmp_path, speed=0, new_pool=ThreadPool, http={"pairing": True}) as daemon:
        daemon.start_daemon()
        project = f"/projects/{daemon.project_id}"
        for method, path in [
            ("POST", "/robot/batches"),
            ("GET", "/robot/bridge.pyz"),
            ("GET", f"{project}/declaration"),
            ("PUT", f"{project}/settings"),
        ]:
            assert daemon.request(method, path).json["code"] == "not_paired"


def test_no_answer_has_a_cameras_password(daemon):
    side = ROBOT["cameras"]["top"] | {"source": f"http://me:hunter2@{daemon.url[7:]}/?key=hunter2"}
    settings = {"capture_mode": "robot", "robot": ROBOT | {"cameras": {"side": side}}}
    project = f"/projects/{daemon.project_id}"
    answers = [
        daemon.request("PUT", f"{project}/settings", settings),
        daemon.request("GET", f"{project}/declaration"),
        post_batch(daemon, WireBridge(daemon).next_batch()),
    ]
    for answer in answers:
        assert (answer.status, b"side" in answer.content) == (200, True)
        assert b"hunter2" not in answer.content


@pytest.mark.parametrize("recording", [False, True])
def test_a_bridge_that_leaves_closes_the_gates_at_once_and_holds_up_no_stop(daemon, recording):
    with WireBridge(daemon) as bridge:
        if recording:
            daemon.post("/recording/start")
        daemon.let_run(0.1)
    post_batch(daemon, bridge.next_batch(leaving=True))
    if recording:
        daemon.let_run(1.1)
        assert {*daemon.failing_gates().values()} == {
            "The bridge is gone. Restart the bridge once you have stopped the take."
        }
        take = Saved(daemon)
        assert (take.waited_s < 0.1, ("dropped_samples", "top") in take.flags) == (True, True)
    assert list(daemon.failing_gates()) == ["streams", "cameras"]
    with WireBridge(daemon) as successor:
        assert (successor.answer["problem"], daemon.failing_gates()) == ("", {})


def test_the_number_of_bridges_and_of_parts_is_bounded(daemon):
    with WireBridge(daemon) as bridge:
        answers = [post_batch(daemon, WireBridge(daemon).next_batch()) for _ in range(16)]
        assert [each.json.get("code") for each in answers] == [None] * 15 + ["too_many_bridges"]
        daemon.post("/recording/start")
        daemon.let_run(0.1)
        bridge.parts = [("qpos", places, 3) for places in islice(permutations(range(6), 3), 70)]
        daemon.let_run(0.1)
        take = Saved(daemon)
    assert "Over 64 different sets" in take.flags["dropped_samples", "qpos"].detail


def test_two_bridges_may_share_a_stream_by_parts_but_no_value_has_two_senders(daemon):
    with WireBridge(daemon, [("qpos", LEFT, 3)], mark=1):
        gate, message = refused(daemon)
        assert (gate, "right.shoulder, right.elbow, right.gripper." in message) == ("streams", True)
        assert daemon.get("/motion")["robot"]["qpos"][1:] == [1, 1, None, None, None]
        with (
            WireBridge(daemon, [("qpos", RIGHT, 3)], cameras=(), mark=2) as right,
            WireBridge(daemon, [("qpos", [2, 3], 2)], cameras=("side",), mark=3) as third,
        ):
            assert daemon.get("/motion")["robot"]["qpos"][2::3] == [1, 2]
            daemon.post("/recording/start")
            assert publish(daemon, "qpos", [4] * 6).json["code"] == "stream_taken"
            assert publish(daemon, "action_qpos", [5] * 6).status == 200
            daemon.let_run(0.2)
            take = Saved(daemon)
    assert (right.answer["problem"], "another program" in third.answer["problem"].lower()) == (
        "",
        True,
    )
    vectors = {(tuple(each.places), each.values[-1]) for _, each in take.messages["/robot/qpos"]}
    assert (vectors, take.marks("action_qpos")) == ({((0, 1, 2), 1), ((3, 4, 5), 2)}, {5})


@pytest.mark.parametrize(
    ("parts", "mark", "words"),
    [
        ([("qpos", None, 7)], 0, "7 values as the joint positions, and the project has 6"),
        (
            [("qpos", LEFT, 4), ("qpos", RIGHT, 3)],
            0,
            "4 values as the joint positions, and the project has 3: left.shoulder",
        ),
        ([("qpos", None, 6), ("action_qpos", None, 5)], 0, "5 values as the joint commands"),
        ([("qpos", LEFT, 3), ("qpos", RIGHT, 3)], math.inf, "infinity for left.elbow"),
        ([], 0, "The bridge does not hear the joint positions"),
    ],
)
def test_values_that_would_spoil_a_take_refuse_its_start(daemon, parts, mark, words):
    with WireBridge(daemon, parts, mark=mark):
        gate, message = refused(daemon)
    assert (gate, words in message) == ("streams", True), message


def test_the_clients_vectors_meet_the_same_gate(daemon):
    with WireBridge(daemon, parts=[]):
        publish(daemon, "qpos", [0] * 4)
        assert "sends 4 values as the joint positions, and the project has 6" in refused(daemon)[1]
        assert daemon.spoken[-1] == "The robot sends 4 values, and the project has 6."
        publish(daemon, "qpos", [0] * 6)
        daemon.post("/recording/start")
        publish(daemon, "action_qpos", [0])
        daemon.post("/recording/cancel")
        assert not daemon.failing_gates()  # a take's last command says nothing of the next


def test_what_the_client_still_holds_at_anothers_stop_gets_in(daemon):
    async def send_late():
        await asyncio.sleep(0.025)
        vectors = [
            {"stream": "qpos", "values": [n] * 6, "age_ns": age_ms * MS}
            for n, age_ms in ((2, 30), (3, 0))
        ]
        await daemon._http.post(f"{daemon.url}/api/v1/robot/vectors", json={"vectors": vectors})

    with WireBridge(daemon, parts=[]):
        publish(daemon, "qpos", [0] * 6)
        daemon.post("/recording/start")
        publish(daemon, "qpos", [1] * 6)
        daemon.let_run(0.02)
        asyncio.run_coroutine_threadsafe(send_late(), daemon.loop)
        assert Saved(daemon).marks("qpos") == {1, 2}


def test_a_camera_says_why_it_has_no_picture(daemon):
    def problem():
        daemon.let_run(3.2)
        feed = daemon.status()["feeds"]["top"]
        assert (feed["online"], feed["source"]) == (False, "bridge")
        return daemon.failing_gates()["cameras"]

    assert "Run `umi bridge zmq|ros1|ros2`" in problem()
    with WireBridge(daemon, cameras=()) as bridge:
        bridge.lose(1, 0, 0, "Its encoding bayer_rggb8 cannot be read.", camera="top")
        daemon.let_run(0.6)
        assert "bayer_rggb8" in refused(daemon)[1]
        bridge.cameras, bridge.size = ("top",), (320, 240)
        daemon.let_run(0.1)
        assert "top gives 320x240, and the project needs 160x120" in refused(daemon)[1]
        bridge.cameras = ()
        daemon.let_run(2)
        assert "check its topic" in problem()
    assert "no bridge is connected" in problem()
    status = daemon.status()
    assert (status["devices"]["bridges"], status["feeds"]["top"]["disconnects"]) == ([], 1)


def test_a_bridges_camera_has_a_preview(daemon):
    async def first_picture():
        async with daemon._http.ws_connect(f"{daemon.url}/api/v1/preview") as socket:
            while True:
                await socket.send_str("")
                if jpeg := (await socket.receive_bytes()).partition(b"\n")[2]:
                    return jpeg
                await asyncio.sleep(0.1)

    with WireBridge(daemon):
        assert picture_size(daemon.on_loop(first_picture())) == SIZE


def test_a_robot_with_joints_only_is_told_to_correct_its_project(daemon):
    daemon.new_task("robot", robot=ROBOT | {"columns": ROBOT["columns"] | {"eef": "tool"}})
    with WireBridge(daemon):
        assert "If the robot has none, correct the project" in refused(daemon)[1]


def test_commands_that_a_bridge_can_only_lose_refuse_the_start(daemon):
    with WireBridge(daemon, [("qpos", None, 6)]) as bridge:
        bridge.lose(1, 0, 0, "/commands names none of the joints.", stream="action_qpos")
        daemon.let_run(0.1)
        assert "/commands names none of the joints." in refused(daemon)[1]
        daemon.wait_until_ready()


def test_the_bridge_that_the_daemon_serves_runs_with_no_package(running, tmp_path):
    (tmp_path / "bridge.pyz").write_bytes(running.request("GET", "/robot/bridge.pyz").content)
    command = [sys.executable, "-I", "-S", "bridge.pyz", "zmq", "--help"]
    assert "--endpoint" in subprocess.check_output(command, cwd=tmp_path, text=True)
