"""The bridge as a person meets it: its lines, its ending, and its one file."""

import json
import os
import pkgutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.cli import umi
from tests.support.robot import JOINTS, RobotCell
from tests.support.waiting import PATIENCE_S, wait_for
from umi_daemon.bridge import command, feed, one_file
from umi_daemon.bridge.messages import CompressedPicture, Joints, Kind, RawPicture
from umi_daemon.bridge.report import Report
from umi_daemon.bridge.samples import Loss, Vector
from umi_daemon.bridge.zmq import transport as zmq
from umi_daemon.model.clock import Clock
from umi_daemon.sim.process import reserved_port

S = 10**9
CAMERA = {"source": "bridge", "width": 16, "height": 16, "fps": 30}


@pytest.fixture
def cell(tmp_path):
    with RobotCell(tmp_path) as cell:
        yield cell


class StandIn:
    """A transport that hears what the test delivers."""

    wanted, is_closed, groups = frozenset(), False, ()

    def topics(self):
        return {"state/main": Kind.JOINTS, "images/top": Kind.PICTURE}

    def listen(self, topics, deliver):
        self.deliver, self.wanted = deliver, topics

    def close(self):
        self.is_closed = True


@pytest.fixture
def bridge(monkeypatch):
    transport, stop = StandIn(), threading.Event()
    transport.lines = []
    monkeypatch.setattr(zmq, "connect", lambda *_: transport)
    monkeypatch.setattr(command, "say", transport.lines.append)

    @contextmanager
    def running(*words):
        def run():
            transport.status = command.main(["zmq", *words], stop=stop)

        (thread := threading.Thread(target=run)).start()
        try:
            yield transport
        finally:
            stop.set()
            thread.join()

    return running


def has_said(transport, start):
    return wait_for(lambda: any(line.startswith(start) for line in transport.lines))


def test_it_follows_the_selection_and_sends_the_last_that_it_heard(cell, bridge):
    with bridge("--url", cell.url, "--camera", "top=images/top") as transport:
        has_said(transport, "Waiting for a robot's project")
        cell.new_robot_task(cameras={"side": CAMERA})
        has_said(transport, "Waiting for another project")
        cell.new_robot_task(cameras={"top": CAMERA})
        wait_for(lambda: "images/top" in transport.wanted)
        for _ in range(3):
            head = ("", 0, Clock().now_ns())
            transport.deliver(Joints("state/main", *head, (), (0.5,) * len(JOINTS)))
            transport.deliver(RawPicture("images/top", *head, 16, 16, 48, "bgr8", bytes(768)))
            transport.deliver(CompressedPicture("images/top", *head, b"junk"))
    assert (transport.status, transport.is_closed) == (0, True)
    assert sum("neither JPEG nor" in line for line in transport.lines) == 1
    assert transport.lines[-1] == "Sent 3 vectors and 3 pictures. Lost so far: 3 of top."


def test_a_hand_made_project_is_told_its_flags(cell, bridge, monkeypatch):
    monkeypatch.setattr(command, "LOOK_S", 0)
    cell.new_robot_task(cameras={"side": CAMERA})
    with bridge("--url", f"{cell.url}/#/monitor") as transport:
        has_said(transport, "If these topics are right")
    assert sum(line.endswith("--camera side=images/top") for line in transport.lines) == 1


@pytest.mark.parametrize("groups", [(), (("main", len(JOINTS)),)])
def test_only_a_node_that_was_never_heard_is_missed(cell, bridge, monkeypatch, groups):
    looks = []

    def offer_nothing(transport):
        looks.extend(line for line in transport.lines if line.startswith("Feeding"))
        return {}

    monkeypatch.setattr(command, "LOOK_S", 0)
    monkeypatch.setattr(StandIn, "groups", groups)
    monkeypatch.setattr(StandIn, "topics", offer_nothing)
    cell.new_robot_task(cameras={})
    with bridge("--url", cell.url) as transport:
        wait_for(lambda: len(looks) > 4)
    assert any(line.startswith("Nothing was heard") for line in transport.lines) == (not groups)


@pytest.mark.parametrize("flag", ["--instruction", "--fps"])
def test_a_flag_of_a_new_project_is_not_passed_over(flag, capsys):
    assert command.main(["zmq", flag, "10"]) == 1
    assert f"{flag} needs --create" in capsys.readouterr().err


def test_https_to_a_plain_daemon_is_explained(cell, capsys):
    assert command.main(["zmq", "--create", "A", "--url", cell.url.replace("http", "https")]) == 1
    assert "it speaks http, not https. Check that" in capsys.readouterr().err


@pytest.mark.parametrize("flags", [[], ["--create", "A"]])
@pytest.mark.parametrize("path", ["/api/v1", "/monitor"])
def test_a_wrong_path_is_not_blamed_on_the_daemons_version(cell, bridge, capsys, path, flags):
    assert command.main(["zmq", "--url", cell.url + path, *flags]) == 1
    assert f"under the path {path}. Leave it out of --url." in capsys.readouterr().err


def test_a_thread_that_dies_ends_the_bridge_aloud(cell, bridge, capsys):
    with bridge("--url", cell.url) as transport:
        has_said(transport, "Waiting")
        threading.Thread(target=lambda: 1 / 0).start()
        wait_for(lambda: transport.is_closed)
    assert transport.status == 1
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_no_arm_is_led_for_a_daemon_that_is_not_there(monkeypatch):
    monkeypatch.setattr(zmq, "connect", lambda *_: pytest.fail("it connected"))
    with reserved_port() as port:
        url = f"http://127.0.0.1:{port}"
        ended = umi("bridge", "zmq", "--follow-leader", "ipc://arm", env={"UMI_URL": url})
    assert ended.returncode == 1 and f"No answer from {url}" in ended.stderr
    assert "unrecognized" in umi("bridge", "zmq", "--follow", "ipc://arm").stderr


def test_an_inbox_that_overflows_counts_what_it_drops(monkeypatch):
    monkeypatch.setattr(feed, "MAX_INBOX_BYTES", 2 * feed.MESSAGE_BYTES)
    inbox = feed.Inbox()
    for at_ns in range(5):
        inbox.deliver(Joints("arm", "", 0, at_ns, (), ()))
    *kept, lost = inbox.take()
    assert [each.heard_ns for each in kept] == [0, 1]
    assert (lost.topic, lost.heard_ns, lost.count) == ("arm", 2, 3)
    inbox.deliver(kept[0])
    assert inbox.take() == kept[:1]


def test_the_rates_are_shown_when_something_changes_and_once_a_minute():
    report, shown = Report(), {}
    for second in range(100):
        if second:
            report.sent([Vector("qpos", (), 0, 0, (arm,)) for arm in (0, 1)] * 500, [])
        if second in (7, 8):
            report.lost([Loss(2, 0, 0, "Too slow.", camera="top")])
        if lines := report.lines(second * S):
            shown[second] = lines
    rates = "Sending qpos at 500 + 500 Hz."
    assert shown == {
        5: [f"{rates} Nothing was lost."],
        7: ["Too slow."],
        10: [f"{rates} Lost so far: 4 of top."],
        70: [f"{rates} Lost so far: 4 of top."],
    }


def test_advice_is_given_once_and_not_for_a_passing_silence():
    report = Report()
    for lines in (["Silent."], [], [], ["Add a flag."], ["Add a flag."], ["Add a flag."]):
        report.advise("Bench", lines)
    assert report.lines(0) == ["Add a flag."]


def run(*words, **how):
    words = [str(word) for word in words]
    return subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE_S, **how)


@pytest.mark.parametrize(
    ("transport", "advice"), [("zmq", "pip install pyzmq"), ("ros1", "rospy"), ("ros2", "rclpy")]
)
def test_the_one_file_runs_in_a_bare_python_and_says_what_it_lacks(tmp_path, transport, advice):
    assert umi("bridge", "file", "--out", tmp_path).returncode == 0
    ended = run(sys.executable, "-I", "-S", tmp_path / one_file.NAME, transport, "--listen")
    assert ended.returncode == 1
    assert advice in ended.stderr and ended.stderr.count("\n") == 1


def oldest_python():
    """A name of `collections.abc` with brackets, for one, fails only there."""
    folders = [*Path.home().glob(".pyenv/versions/3.8.*/bin"), *map(Path, os.get_exec_path())]
    for python in (folder / "python3.8" for folder in folders):
        if python.exists() and run(python, "-V").returncode == 0:
            return python
    return None


def test_the_one_file_needs_nothing_newer_than_python_3_8(tmp_path):
    """Without such a Python, this one at least shows that no module needs another of ours."""
    (file := tmp_path / one_file.NAME).write_bytes(one_file.build())
    found = pkgutil.walk_packages([str(one_file.PACKAGE / "bridge")], "umi_daemon.bridge.")
    modules = [module.name for module in found]
    code = f"import sys; sys.path[0:0] = [{str(file)!r}]; import "
    ended = run(oldest_python() or sys.executable, "-I", "-S", "-c", code + ",".join(modules))
    assert (ended.returncode, ended.stderr) == (0, "")


@pytest.fixture
def ros_python(tmp_path):
    """It has none of our packages, and an rclpy that tells where it runs and goes no further."""
    (rclpy := tmp_path / "ros/rclpy").mkdir(parents=True)
    (rclpy / "node.py").touch()
    (rclpy / "__init__.py").write_text(
        "import json, sys\n"
        "if sys.argv[0] != '-c':\n"
        "    print(json.dumps({'words': sys.argv[1:], 'path': sys.path}))\n"
        "    sys.exit(7)\n"
    )
    python = tmp_path / "python3"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={rclpy.parent} exec {sys.executable} -S "$@"\n')
    python.chmod(0o755)
    return python


@pytest.mark.long
@pytest.mark.parametrize("flags", [[], ["--python", "./python3"]])
def test_ros_runs_in_its_own_python_with_none_of_our_packages(ros_python, flags):
    path = [Path(sys.executable).parent, *([] if flags else [ros_python.parent])]
    ended = run(
        *[sys.executable, "-m", "umi_daemon", "bridge", "ros2", *flags, "--listen"],
        env={"PATH": os.pathsep.join(map(str, path))},
        cwd=ros_python.parent,
    )
    assert ended.returncode == 7, ended.stderr
    seen = json.loads(ended.stdout)
    assert seen["words"] == ["ros2", "--listen"]
    assert not [each for each in seen["path"] if Path(each, "umi_daemon").is_dir()]
    assert not [each for each in seen["path"] if "site-packages" in each]


def test_a_python_without_ros_is_named_with_what_it_lacks():
    ended = umi("bridge", "ros2", "--python", sys.executable)
    assert ended.returncode == 1
    assert f"{sys.executable}: ModuleNotFoundError: No module named 'rclpy'" in ended.stderr
    assert "absent is no program" in umi("bridge", "ros1", "--python", "absent").stderr


@pytest.mark.long
@pytest.mark.real_time
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_in_good_order(cell, tmp_path, number):
    flags = ["--url", cell.url, "--endpoint", f"ipc://{tmp_path}/n"]
    words = [sys.executable, "-m", "umi_daemon.bridge", "zmq", *flags]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Waiting for a robot's project") for line in process.stdout)
            process.send_signal(number)
            assert "Sent 0 vectors and 0 pictures. Nothing was lost.\n" in process.stdout.read()
            process.wait(PATIENCE_S)
        finally:
            process.kill()
    assert process.returncode == 0


@pytest.mark.parametrize("program", ["umi_daemon", "umi_daemon.bridge"])
def test_ctrl_c_while_it_is_imported_shows_no_traceback(program, tmp_path):
    (tmp_path / "argparse.py").write_text("raise KeyboardInterrupt")
    ended = run(sys.executable, "-m", program, "bridge", "zmq", cwd=tmp_path)
    assert (ended.returncode, ended.stderr) == (130, "")
