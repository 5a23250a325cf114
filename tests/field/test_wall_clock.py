"""The date steps by hours, as when a backpack first finds a time server."""

from datetime import datetime

import pytest

from tests.support.datasets import only
from tests.support.fleet import umi_fleet
from tests.support.mcap_files import reference_messages
from tests.support.mosquitto import Mosquitto
from tests.support.virtual_rig import VirtualRig
from tests.support.virtual_time import BOOT_NS, WALL_AT_BOOT_NS
from umi_daemon.jobs.runner import KEEP_S
from umi_daemon.model.base import SECOND_NS

HOUR_S = 3600


class SteppedRig(VirtualRig):
    def step_to(self, offset_s):
        self.clock.wall_offset_ns = WALL_AT_BOOT_NS + offset_s * SECOND_NS

    def take_with_step(self, offset_s):
        self.wait_until_ready()
        self.post("/recording/start")
        self.let_run(0.3)
        self.step_to(offset_s)
        self.let_run(0.8)
        episode = self.post("/recording/stop")
        assert (episode["state"], episode["flags"]) == ("ready", [])
        assert episode["duration_s"] == pytest.approx(1.1, abs=0.01)
        return episode


def hours_off(episode):
    true_s = (WALL_AT_BOOT_NS + BOOT_NS) / SECOND_NS
    return round((datetime.fromisoformat(episode["started_at"]).timestamp() - true_s) / HOUR_S)


def test_durations_order_and_delete_last_stay_right(tmp_path):
    with SteppedRig(tmp_path) as rig:
        rig.new_task()
        first = rig.take_with_step(3 * HOUR_S)
        second = rig.take_with_step(0)
        rig.step_to(-3 * HOUR_S)
        third = rig.take_with_step(-3 * HOUR_S)
        assert [hours_off(episode) for episode in rig.episodes()] == [0, 3, -3]

        for episode in (first, second):
            poses = reference_messages(rig.episode_file(episode))["/pose/head"]
            for stamps in zip(*((m.log_time, m.publish_time) for m, _ in poses), strict=True):
                assert max(stamps) - min(stamps) < (episode["duration_s"] + 1) * 1e9

        assert rig.status()["target"]["last_episode"]["id"] == third["id"]
        rig.sim.press("left", "double")
        rig.wait_for_state("confirm_delete")
        rig.sim.press("left", "double")
        rig.wait_for(lambda: [e["id"] for e in rig.episodes()] == [first["id"], second["id"]])


@pytest.mark.long
def test_jobs_the_cache_and_the_fleets_count_outlive_the_steps(tmp_path):
    broker = Mosquitto(tmp_path / "broker")
    config = {"device_id": "pack-1", "mqtt": broker.settings("pack-1")}
    config["export"] = {"prepare_between_takes": True}

    def export():
        job = rig.wait_for_job(rig.post(f"/tasks/{rig.task_id}/exports", only("left_wrist"))["id"])
        assert job["state"] == "done", job["error"]
        return job

    def videos():
        return {path: path.stat().st_ino for path in rig.data_dir.glob("prepared/*/*.mp4")}

    with SteppedRig(tmp_path / "rig", config=config) as rig:
        rig.new_task()
        # The broker is down, so these wait in the outbox.
        episodes = [rig.take_with_step(hours * HOUR_S) for hours in (3, -3, 0)]
        rig.call("DELETE", f"/episodes/{episodes.pop()['id']}")
        rig.wait_for(lambda: not rig.status()["preparation"]["waiting"], 300)
        job, prepared = export(), videos()
        for offset_s in (2 * KEEP_S, -3 * HOUR_S):
            rig.step_to(offset_s)
            assert export()["summary"]["episode_ids"] == [episode["id"] for episode in episodes]
            assert rig.request("GET", f"/jobs/{job['id']}/download").status == 200
        assert videos() == prepared != {}

        rig.step_to(3 * HOUR_S)
        broker.start()
        rig.loop.speed = 1  # for the other processes
        try:
            with umi_fleet(tmp_path, broker.settings("ledger")) as fleet:
                rig.wait_for(lambda: sum(fleet.accepted("task").values()) == 2, 120)
                with rig.loop.at_speed(0):
                    rig.take_with_step(-3 * HOUR_S)
                rig.wait_for(lambda: sum(fleet.accepted("task").values()) == 3)
                assert fleet.backpack("pack-1")["online"]
        finally:
            broker.close()
