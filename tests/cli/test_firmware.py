"""Firmware updates on the whole rig, by the API and by the command."""

import asyncio

import pytest

from tests.support.cli import umi
from tests.support.firmware import FOLLOWER, crc, image, manifest, request_body
from tests.support.virtual_rig import VirtualRig
from umi_daemon.model.slots import GRIPPER_SLOTS, Side

UPDATE = "/grippers/left/firmware"


@pytest.fixture
def file(tmp_path):
    (folder := tmp_path / "download").mkdir()
    (folder / "tc-gu-01-master.bin").write_bytes(image())
    (folder / "manifest.json").write_text(manifest(image()))
    return folder / "tc-gu-01-master.bin"


def left(rig):
    return rig.status()["devices"]["grippers"]["left"]


def replug(rig):
    for on in (True, False):
        rig.sim.fault("unplug", "left_gripper", on=on)


def refused_start(rig):
    answer = rig.request("POST", "/recording/start").json
    assert answer["code"] == "grippers"
    return answer["message"]


def test_a_file_is_judged_by_its_content_and_the_manifest_beside_it(file):
    assert "version 1.3.1, 20,000 bytes" in umi("firmware", "check", file).stdout
    assert "unknown version" in umi("firmware", "check", file, "--checksum", crc(image())).stdout
    for content, words in [(image(FOLLOWER), "would ruin"), (image()[:-9], "cut short")]:
        file.write_bytes(content)
        refused = umi("firmware", "update", "left", file, "--yes", "--url", "none is needed")
        assert (refused.returncode, words in refused.stderr) == (1, True)


@pytest.mark.long
def test_a_gripper_records_again_only_after_its_replug_and_calibration(tmp_path):
    with VirtualRig(tmp_path) as rig:
        rig.new_task("dual_gripper")
        rig.wait_until_ready()
        rig.post("/recording/start")
        assert rig.request("POST", UPDATE, request_body()).json["code"] == "busy"
        rig.post("/recording/cancel")
        for body, code in [
            (request_body(image(FOLLOWER)), "follower_image"),
            ({"image_base64": "not Base64!"}, "invalid_request"),
        ]:
            assert rig.request("POST", UPDATE, body).json["code"] == code

        async def start_during_the_update():
            while rig.backpack.rig.status(rig.clock.now_ns()).grippers[Side.LEFT].connected:
                await asyncio.sleep(0.001)
            async with rig._http.post(f"{rig.url}/api/v1/recording/start") as answer:
                return (await answer.json())["code"]

        start = asyncio.run_coroutine_threadsafe(start_during_the_update(), rig.loop)
        assert rig.request("POST", UPDATE, request_body()).json["stage"] == "replug"
        rig.wait_for(start.done)
        assert start.result() == "grippers"

        rig.kill_daemon()
        rig.start_daemon()
        rig.wait_for(lambda: left(rig)["update"])
        assert "firmware update is not finished" in refused_start(rig)
        replug(rig)
        rig.wait_for(lambda: left(rig)["streaming"])
        assert (left(rig)["firmware"], left(rig)["update"]["stage"]) == ("1.3.1", "done")
        assert "zero is in doubt" in refused_start(rig)

        # The jaws stop 0.1 rad short of closed, as with slop, and later close fully.
        for opening, step in [(1, "open"), (0.087, "closed")]:
            rig.sim.jaws(left=opening)
            rig.post(f"/calibration/jaws/left/{step}")
        rig.sim.jaws(left=0)
        assert left(rig)["angle_rad"] < -0.1
        rig.wait_until_ready()
        assert rig.record(seconds=1.5)["flags"] == []


@pytest.mark.long
@pytest.mark.timeout(60)
@pytest.mark.parametrize("serve", [True, False])
def test_the_command_goes_through_a_daemon_if_one_runs(tmp_path, file, serve):
    async def replug_when_asked():
        records, gripper = tmp_path / "calibration" / "firmware", rig.simulator.grippers[Side.LEFT]
        while not any('"replug"' in path.read_text() for path in records.glob("left*")):
            await asyncio.sleep(0.3)
        gripper.unplug()
        gripper.plug_in()

    with VirtualRig(tmp_path, serve=serve, speed=4 if serve else 1) as rig:
        for slot in (*GRIPPER_SLOTS, "headset"):
            rig.sim.fault("unplug", slot)
        rig.let_run(1)
        asyncio.run_coroutine_threadsafe(replug_when_asked(), rig.loop)
        said = umi("firmware", "update", "left", file, "--config", rig.config_file, typed="y\n")
        assert (said.returncode, said.stderr) == (0, "")
        assert (
            "Replace 1.2.2 on the left gripper, TCGU01A28Z0023m, by firmware 1.3.1?" in said.stdout
        )
        assert "reports firmware 1.3.1" in said.stdout
        assert (
            ("asks to update" in rig.log_file.read_text()) if serve else not rig.log_file.exists()
        )
        if not serve:
            rig.start_daemon()
        rig.wait_for(lambda: left(rig)["streaming"])
        assert left(rig)["zero_in_doubt"]
        shown = umi("firmware", "show", "--url", rig.url).stdout
        assert "left   TCGU01A28Z0023m  1.3.1  its zero is in doubt" in shown
