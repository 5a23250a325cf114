"""The catalog's routes and the API's manners, on a real daemon with no device present."""

import re
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from tests.support.rig import Rig


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rig")) as rig:
        rig.new_task()
        rig.wait_until_ready()
        rig.post("/recording/start")
        rig.episode = rig.post("/recording/stop")
        rig.sim.close()
        yield rig


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("POST", "/projects", {"name": "p"}, 400, "capture_mode"),
        ("POST", "/projects", {"name": " ", "capture_mode": "dual_gripper"}, 400, "name"),
        ("POST", "/projects", {"name": "p", "capture_mode": "robot"}, 400, "robot"),
        ("POST", "/projects", {"name": "p", "capture_mode": "dual_gripper", "x": 1}, 400, "x: "),
        ("POST", "/projects", [], 400, "object"),
        ("POST", "/projects", {"name": "p" * 2_000_000}, 413, "size"),
        ("PATCH", "/projects/{project}", {"mount": "neck"}, 400, "mount"),
        ("POST", "/projects/{project}/tasks", {"name": "A b", "instruction": "i"}, 400, "name"),
        ("POST", "/projects/{project}/tasks", {"name": "a", "instruction": ""}, 400, "instruction"),
        ("POST", "/projects/none/tasks", {"name": "a", "instruction": "i"}, 404, "none"),
        ("PATCH", "/tasks/{task}", {"target_episodes": 0}, 400, "target_episodes"),
        ("DELETE", "/tasks/{task}", None, 400, "name"),
        ("PUT", "/target", {"task_id": "none"}, 404, "none"),
        ("GET", "/tasks/{task}/episodes?limit=501", None, 400, "limit"),
        ("GET", "/tasks/{task}/episodes?offset=-1", None, 400, "offset"),
        ("GET", "/episodes/..%2F..%2Flock/file", None, 404, "lock"),
        ("PATCH", "/preferences", {"volume": 101}, 400, "volume"),
        ("GET", "/nothing", None, 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_request_names_its_cause_and_changes_nothing(
    rig, method, path, body, status, cause
):
    before = rig.get("/projects"), rig.status()["target"]
    answer = rig.request(method, path.format(project=rig.project_id, task=rig.task_id), body)
    assert answer.status == status
    assert answer.json.keys() == {"code", "message"}
    assert cause in answer.json["message"]
    assert (rig.get("/projects"), rig.status()["target"]) == before


@pytest.mark.parametrize("content", [b"{", b"\xff\xfe", b"[" * 100_000, b'{"name": "\\ud800"}'])
def test_a_body_that_is_not_json_is_a_400(rig, content):
    with pytest.raises(HTTPError, match="400"):
        urlopen(Request(f"{rig.url}/api/v1/projects", content))


def test_the_raw_file_downloads_whole_or_by_range(rig):
    path, content = (
        f"/episodes/{rig.episode['id']}/file",
        rig.episode_file(rig.episode).read_bytes(),
    )
    assert rig.request("GET", path) == (200, content)
    assert rig.request("GET", path, headers={"Range": "bytes=1-5"}) == (206, b"MCAP0")


def test_episodes_are_paged_filtered_and_reviewed(rig):
    listing = f"/tasks/{rig.task_id}/episodes"
    rig.call("PATCH", f"/episodes/{rig.episode['id']}", {"review": {"verdict": "fail"}})
    assert rig.get(f"{listing}?verdict=fail&limit=0") == {"items": [], "total": 1}
    assert rig.get(f"{listing}?verdict=pass")["total"] == 0


def test_preferences_change_one_at_a_time(rig):
    rig.call("PATCH", "/preferences", {"operator": " 李雷 "})
    changed = rig.call("PATCH", "/preferences", {"volume": 5})
    assert changed == {"operator": "李雷", "voice": True, "volume": 5, "language": "en"}


def test_openapi_describes_the_stable_routes_and_refers_only_to_what_it_defines(rig):
    answer = rig.request("GET", "/openapi.json")
    paths = {re.sub("{.*?}", "{id}", path) for path in answer.json["paths"]}
    stable = """status projects projects/{id}/tasks target tasks/{id}/episodes episodes/{id}/file
        recording/start recording/stop recording/cancel recording/mark recording/redo
        tasks/{id}/exports jobs/{id} jobs/{id}/download openapi.json"""
    assert {f"/api/v1/{path}" for path in stable.split()} <= paths
    referred = set(re.findall(r'#/components/schemas/([^"]+)', answer.content.decode()))
    assert referred <= answer.json["components"]["schemas"].keys()


def test_a_second_daemon_on_the_same_folder_refuses_to_start(rig):
    serve = [sys.executable, "-m", "umi_daemon", "serve", "--config", rig.config_file]
    second = subprocess.run(serve, capture_output=True, text=True)
    assert second.returncode == 1
    [line] = second.stderr.splitlines()
    assert str(rig.data_dir) in line
