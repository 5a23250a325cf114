"""A secret is planted in every place that takes one, and every output is searched for them."""

import asyncio
import base64
import re
import shutil
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import pytest

from tests.support.cli import umi
from tests.support.destinations import PASSWORD, serving
from tests.support.fake_radios import AccessPoint, FakeRadios
from tests.support.mosquitto import Mosquitto
from tests.support.outputs import every_answer, files_in, unpacked
from tests.support.packaged import PackagedRig
from tests.support.robot import SIZE, RobotCell
from tests.support.waiting import PATIENCE_S
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.model.clock import Clock
from umi_daemon.sim.process import reserved_port
from umi_daemon.web.pairing import BROWSER, Pairings

RELEASED = Path(__file__).parents[1] / "released/v1/camera_password"
PLANTED = "PLANTED"  # part of every secret that the test is free to choose
KEY = f"-----BEGIN PRIVATE KEY-----\n{PLANTED}"
CAMERA_LOGINS = {"top": f"admin:{PLANTED}1", "side": f"admin:{PLANTED}2/a b{PLANTED}3"}


def printed_by(*command):
    ran = umi(*command)
    return (ran.stdout + ran.stderr).encode()


async def retained_status(broker):
    async with broker.client("ledger") as client, asyncio.timeout(PATIENCE_S):
        await client.subscribe("umi/pack-1/status")
        return (await anext(client.messages)).payload


def destinations(closed):
    hub = {"namespace": "lab", "token": f"hf_{PLANTED}4", "endpoint": closed}
    keys = {"access_key": f"{PLANTED}5", "secret_key": f"{PLANTED}6"}
    return [
        {"name": "hf", "kind": "huggingface", **hub},
        {"name": "ms", "kind": "modelscope", **hub},
        {"name": "s3", "kind": "s3", "endpoint": closed, "bucket": "b", **keys},
        {"name": "refused", "kind": "s3", "endpoint": f"http://a:{PLANTED}7@127.0.0.1", **keys},
    ]


def test_no_secret_reaches_any_output(tmp_path):
    with ExitStack() as stack:
        broker = Mosquitto(tmp_path / "broker")
        stack.callback(broker.close)
        broker.start()
        site = stack.enter_context(serving("ftps", tmp_path / "nas"))
        closed = f"127.0.0.1:{stack.enter_context(reserved_port())}"
        wrist = {"url": f"http://admin:{PLANTED}8/ {PLANTED}9@{closed}/?key={PLANTED}10"}
        config = {"mqtt": broker.settings("pack-1"), "cameras": {"left_wrist": wrist}}
        cell = stack.enter_context(closing(RobotCell(tmp_path, **config)))
        token = Pairings(cell.data_dir).new_token("script")
        bearer = {"Authorization": f"Bearer {token}"}
        outputs = {"handheld status": cell.request("GET", "/status", headers=bearer).content}

        for each in [site.settings, *destinations(f"http://{closed}")]:
            answer = cell.request("PUT", f"/destinations/{each['name']}", each)
            assert (answer.status == 400) == (each["name"] == "refused"), answer
            outputs[f"destination {each['name']}"] = answer.content
        form = {"width": SIZE[0], "height": SIZE[1], "fps": 30}
        sources = {
            slot: cell.camera_url.replace("://", f"://{login}@") + f"ok?key={PLANTED}11"
            for slot, login in CAMERA_LOGINS.items()
        }
        cell.new_robot_task(cameras={slot: {"source": s, **form} for slot, s in sources.items()})
        cell.restart_daemon()  # so that the cameras' addresses come from the disk
        with cell.moving():
            cell.wait_until_ready()
            cell.post("/recording/start")
            cell.let_run(0.6)
            episode = cell.post("/recording/stop")
        export = cell.run_job(f"/tasks/{cell.task_id}/exports")
        upload = cell.run_job(f"/tasks/{cell.task_id}/uploads", destination="store", raw=True)
        assert (export["state"], upload["state"]) == ("done", "done"), (export, upload)

        ids = {"project_id": cell.project_id, "task_id": cell.task_id, "job_id": export["id"]}
        outputs |= every_answer(cell, episode_id=episode["id"], **ids)
        outputs["mqtt"] = asyncio.run(retained_status(broker))
        outputs["inspect"] = printed_by("inspect", cell.episode_file(episode), "--json")
        outputs["list"] = printed_by("destination", "list", "--url", cell.url)
        cell.stop_daemon()
        stores = [cell.data_dir / "destinations.json", *cell.data_dir.glob("camera_secrets/*")]
        assert [path.stat().st_mode & 0o777 for path in stores] == [0o600] * 2
        outputs |= files_in(site.root) | files_in(cell.data_dir)
        outputs["terminal"] = cell.log_file.read_bytes()

    logins = [base64.b64encode(login.encode()).decode() for login in CAMERA_LOGINS.values()]
    assert cell.camera_requests == {(f"/ok?key={PLANTED}11", f"Basic {each}") for each in logins}
    assert b"status.json" in outputs["/diagnostics"]
    secrets = [PLANTED, PASSWORD, "pass word", "secret-pack-1", token, *logins]
    holders = {
        name
        for name, content in outputs.items()
        if any(secret.encode() in unpacked(content) for secret in secrets)
    }
    assert holders == set(stores)


def test_no_secret_of_a_backpack_without_a_terminal_reaches_any_output(tmp_path, monkeypatch):
    def join(password, state):
        change = rig.post("/network/wifi/join", {"ssid": "lab", "password": password})
        rig.wait_for(lambda: rig.get("/network")["change"]["state"] == state)
        outputs[f"join {state}"] = rig.request("GET", "/network").content
        return change["id"]

    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/bus")
    radios, outputs = FakeRadios("wlan0"), {}
    radios.air[b"lab"] = AccessPoint(f"{PLANTED} 1", lease="127.0.0.1")
    config = {"network": {"manage": True}, "http": {"pairing": True}}
    with reserved_port() as closed, PackagedRig(tmp_path, "cameras", config=config) as rig:
        rig.beside(lambda stack: stack.enter_async_context(radios.serving(tmp_path / "bus")))
        drawn = rig.wait_for(lambda: radios.on("wlan0"))["psk"]
        token = Pairings(rig.state).new_token(f"{BROWSER}127.0.0.1")
        rig.request = partial(rig.request, headers={"Authorization": f"Bearer {token}"})
        ticket = rig.post("/tickets")["ticket"]

        fleet = {"host": "127.0.0.1", "port": closed, "username": "a", "password": f"{PLANTED}2"}
        camera = {"url": f"http://a:{PLANTED}3@127.0.0.1:{closed}/?key={PLANTED}4"}
        for number, (method, route, body) in enumerate(
            [
                ("PATCH", "/settings", {"fleet": fleet | {"username": None}}),
                ("PATCH", "/settings", {"fleet": fleet | {"password": PLANTED * 200}}),
                ("PATCH", "/settings", {"fleet": fleet | {"ca_certificate": KEY}}),
                ("PATCH", "/settings", {"cameras": {"left_wrist": {"url": f"x{camera['url']}"}}}),
                ("PATCH", "/network/hotspot", {"password": PLANTED}),
                ("POST", "/network/wifi/join", {"ssid": "lab", "password": PLANTED}),
                ("POST", "/network/wifi/join", {"ssid": "lab", "password": [PLANTED]}),
                ("POST", "/pair/ticket", {"ticket": ticket * 3}),
            ]
        ):
            refusal = rig.request(method, route, body)
            assert refusal.status == 400, refusal
            outputs[f"refusal {number}"] = refusal.content
        outputs["settings"] = rig.change(fleet=fleet, cameras={"left_wrist": camera}).content
        rig.follow_restart()
        rig.wait_for(lambda: rig.get("/network")["wifi"])
        join(f"{PLANTED} 5", "undone")
        rig.post(f"/network/changes/{join(f'{PLANTED} 1', 'waiting')}/confirm")
        rig.post("/pair/ticket", {"ticket": ticket})
        outputs |= every_answer(rig)
        rig.stop_daemon()
        outputs |= files_in(tmp_path)

    assert b"status.json" in outputs["/diagnostics"]
    secrets = [secret.encode() for secret in (PLANTED, drawn, token, ticket)]
    holders = {name for name, each in outputs.items() if any(s in unpacked(each) for s in secrets)}
    assert holders == {rig.state / "settings.json", rig.state / "network.json"}
    assert {path.stat().st_mode & 0o777 for path in holders} == {0o600}


def test_a_camera_can_be_given_its_new_password(tmp_path):
    with closing(RobotCell(tmp_path)) as cell:
        cell.new_robot_task()
        route = f"/projects/{cell.project_id}/cameras"
        source = cell.camera_url.replace("://", "://ann:new@") + "?key=1"
        project = cell.call("PUT", f"{route}/top", {"source": source})
        assert project["settings"]["robot"]["cameras"]["top"]["source"] == cell.camera_url
        cell.wait_for(lambda: ("/?key=1", "Basic YW5uOm5ldw==") in cell.camera_requests)

        assert cell.request("PUT", f"{route}/absent", {"source": source}).status == 404
        refusal = cell.request("PUT", f"{route}/top", {"source": "http://a:1/b@127.0.0.1:1/"})
        assert (refusal.status, "write / as %2F" in refusal.json["message"]) == (400, True)


@pytest.mark.parametrize("index", ["kept", "lost"])
def test_a_password_that_version_1_stored_moves_to_the_secrets(tmp_path, index):
    data = shutil.copytree(RELEASED, tmp_path / "data")
    if index == "lost":
        (data / "catalog.sqlite3").unlink()
    for _ in range(2):
        with closing(Catalog.open(data, Clock())) as catalog:
            _, project = catalog.projects.list().items
            (task,) = catalog.tasks.list(project.id).items
            assert [each.state for each in catalog.episodes.all(task.id)] == ["ready", "archived"]
            source = project.settings.camera_sources["top"]
            assert re.fullmatch(r"http://admin:OLDPASSWORD@127.0.0.1:\d+/ok\?key=OLDKEY", source)
            holders = [path for path, content in files_in(data).items() if b"OLD" in content]
        # A closed episode file never changes.
        assert {path.name for path in holders} == {f"{project.id}.json", "episode_000000.mcap"}
    described = printed_by("inspect", *data.rglob("*.mcap"), "--json")
    assert (b"/ok" in described, b"OLD" in described) == (True, False)
