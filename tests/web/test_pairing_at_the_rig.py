"""Pairing by a right double click, and what a paired browser may do with its access."""

import io
from zipfile import ZipFile

import pytest
from pydantic import SecretStr

from tests.support.listening import digits_in, keeping_player, overhear
from tests.support.virtual_rig import VirtualRig
from umi_daemon.system.network.models import HotspotAccess, WayIn
from umi_daemon.web.pairing import BROWSER, Pairings


@pytest.fixture
def rig(tmp_path):
    with VirtualRig(tmp_path, config={"http": {"pairing": True}}) as rig:
        rig.speeches = overhear(rig)
        rig.pairings = Pairings(rig.data_dir)
        rig.tablet = {"Authorization": f"Bearer {rig.pairings.new_token(BROWSER + 'home')}"}
        rig.let_run(1)  # for the grippers to be found
        yield rig


def double_click(rig):
    rig.sim.press("right", "double")
    rig.let_run(1)
    return rig.speeches[-1]


def hear_a_code(rig):
    rig.post("/pair/waiting")
    return double_click(rig).digits[0]


def pair(rig, code, **more):
    return rig.request("POST", "/pair", {"code": code, **more}).status


def as_tablet(rig, method, path, body=None):
    return rig.request(method, path, body, rig.tablet)


def test_whoever_hears_the_code_pairs_and_it_is_kept_nowhere(tmp_path):
    config = {"http": {"pairing": True}, "voice": {"player": keeping_player(tmp_path / "heard")}}
    with VirtualRig(tmp_path, config=config, speed=1) as rig:
        bearer = {"Authorization": f"Bearer {Pairings(rig.data_dir).new_token('script')}"}
        rig.request("PATCH", "/preferences", {"voice": False, "volume": 0}, bearer)
        rig.wait_for(lambda: not rig.post("/pair/waiting", {"language": "zh-CN"})["obstacle"])
        rig.sim.press("right", "double")
        rig.wait_for((tmp_path / "heard/0").exists)
        code, once_more = digits_in((tmp_path / "heard/0").read_bytes(), "zh")
        assert code == once_more and len(code) == 8

        bundle = ZipFile(io.BytesIO(rig.request("GET", "/diagnostics", headers=bearer).content))
        files = [file for file in rig.data_dir.rglob("*") if file.is_file()]
        outputs = [*map(bundle.read, bundle.namelist()), *(file.read_bytes() for file in files)]
        assert not any(code.encode() in output for output in outputs)
        assert not [file for file in files if file.suffix == ".wav"]
        assert [rig.request("POST", "/pair", {"code": code}).status for _ in "12"] == [200, 403]


def test_only_a_double_click_makes_or_replaces_a_code(rig):
    assert not double_click(rig).digits  # as nobody waits
    replaced, code = hear_a_code(rig), hear_a_code(rig)
    for language in ("zh", "en"):
        assert rig.post("/pair/waiting", {"language": language}) == {"obstacle": None}
    assert len(rig.speeches) == 3
    assert [pair(rig, each) for each in (replaced, code)] == [403, 200]
    rig.let_run(0.1)
    assert rig.speeches[-1].cut_off


def test_a_stranger_takes_away_neither_the_language_nor_the_turn_of_a_listener(rig):
    assert [pair(rig, "1") for _ in range(6)] == [403] * 5 + [429]
    rig.post("/pair/waiting", {"language": "zh"})
    code = hear_a_code(rig)
    assert list(dict.fromkeys(line.language for line in rig.speeches[-1].lines)) == ["en", "zh"]
    assert pair(rig, code) == 200


def test_a_waiting_stranger_cannot_withhold_the_way_in_or_the_hotspot(rig):
    hotspot = HotspotAccess("umi-7f", SecretStr("1234Ab!"), "192.168.44.1")
    rig.backpack.network.way_in = lambda: WayIn(None, ["10.0.0.7"], None, can_call_hotspot=True)
    rig.backpack.network.call_hotspot = lambda: WayIn(hotspot, [], None, can_call_hotspot=False)
    hear_a_code(rig)
    rig.let_run(20)  # until its offer is over
    code = hear_a_code(rig)
    way_in, called = double_click(rig), double_click(rig)
    assert {line.language for line in way_in.lines} == {"en", "zh"}  # as none was chosen yet
    assert "1 0 dot 0 dot 0 dot 7 colon" in way_in.words and "password" not in way_in.words
    assert "umi 7 F Its password is: 1 2 3 4 capital A B exclamation mark Once" in called.words
    assert len(code) == 8 and pair(rig, code) == 200


def test_a_take_cuts_the_speech_off_and_is_never_spoken_over(rig):
    project = {"name": "p", "capture_mode": "dual_gripper"}
    project_id = as_tablet(rig, "POST", "/projects", project).json["id"]
    task = as_tablet(
        rig, "POST", f"/projects/{project_id}/tasks", {"name": "t", "instruction": "i"}
    )
    as_tablet(rig, "PUT", "/target", {"task_id": task.json["id"]})
    hear_a_code(rig)
    assert as_tablet(rig, "POST", "/recording/start").status == 200
    assert rig.post("/pair/waiting") == {"obstacle": "take"}
    assert double_click(rig).cut_off and len(rig.speeches) == 1


def test_a_token_needs_somebody_at_the_rig(rig):
    def ask(code, headers=rig.tablet):
        return rig.request("POST", "/tokens", {"name": "robot", "code": code}, headers)

    assert ask("").json["code"] == "wrong_code"
    code = hear_a_code(rig)
    assert ask(code, headers={}).json["code"] == "not_paired"
    script = {"Authorization": f"Bearer {ask(code).json['token']}"}
    assert ask(code).json["code"] == "wrong_code"
    assert rig.request("GET", "/status", headers=script).status == 200
    assert rig.request("POST", "/tickets", headers=script).json["code"] == "not_a_browser"


def test_devices_are_named_listed_and_revoked(rig):
    code = hear_a_code(rig)
    assert [pair(rig, code, name=name) for name in (" ", "x" * 61, " Lab\n\x1biPad ")] == [
        400,
        400,
        200,
    ]
    devices = {each["name"]: each for each in as_tablet(rig, "GET", "/paired").json["items"]}
    assert {name: (d["kind"], d["this_one"]) for name, d in devices.items()} == {
        "browser at home": ("browser", True),
        "Lab iPad": ("browser", False),
    }
    path = f"/paired/{devices['Lab iPad']['id']}"
    as_tablet(rig, "PATCH", path, {"name": "厨房"})
    assert devices["Lab iPad"] | {"name": "厨房"} in as_tablet(rig, "GET", "/paired").json["items"]
    assert [as_tablet(rig, "DELETE", path).status for _ in "12"] == [200, 404]
    assert len(list((rig.data_dir / "pairing").iterdir())) == 1


def test_a_ticket_outlasts_a_restart_and_makes_no_second_device(rig):
    ticket = as_tablet(rig, "POST", "/tickets").json
    rig.restart_daemon()
    assert [rig.request("POST", "/pair/ticket", ticket).status for _ in "12"] == [200, 403]
    assert as_tablet(rig, "GET", "/paired").json["total"] == 1
