"""The wall clock steps, for the daemon's process alone. Its monotonic clock is left as it is."""

import os
import time
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.datasets import only
from tests.support.fleet import umi_fleet
from tests.support.mcap_files import reference_messages
from tests.support.mosquitto import Mosquitto
from tests.support.rig import Rig
from tests.support.waiting import wait_for
from umi_daemon.jobs.runner import KEEP_S

HOUR_S = 3600


class SteppedRig(Rig):
    """libfaketime breaks `time.sleep`, and so the voice, which these tests do not need."""

    def start_daemon(self):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library is None:
            pytest.skip("needs libfaketime: sudo apt-get install libfaketime")
        self._offset_file = self.folder / "clock-offset"
        self._offset_file.write_text("+0")
        super().start_daemon(
            os.environ
            | {
                "LD_PRELOAD": str(library),
                "FAKETIME_TIMESTAMP_FILE": str(self._offset_file),
                "FAKETIME_CACHE_DURATION": "1",
                "FAKETIME_DONT_FAKE_MONOTONIC": "1",
                "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # it makes every timed wait spin
            }
        )

    def step_to(self, offset_s):
        """Returns once the daemon dates its answers by the new time."""
        self._offset_file.with_suffix(".new").write_text(f"{offset_s:+}")
        self._offset_file.with_suffix(".new").replace(self._offset_file)

        def its_offset_s():
            with build_opener(ProxyHandler({})).open(f"{self.url}/api/v1/status") as answer:
                return parsedate_to_datetime(answer.headers["Date"]).timestamp() - time.time()

        wait_for(lambda: abs(its_offset_s() - offset_s) < 60)

    def take_with_step(self, offset_s):
        self.wait_until_ready()
        self.wait_until_caught_up()
        asked_s = time.monotonic()
        self.post("/recording/start")
        began_s = time.monotonic()
        self.let_run(0.3)
        self.step_to(offset_s)
        self.let_run(0.8)
        self.wait_until_caught_up()
        shortest_s = time.monotonic() - began_s
        episode = self.post("/recording/stop")
        assert shortest_s <= episode["duration_s"] <= time.monotonic() - asked_s
        assert episode["state"] == "ready"
        for flag in episode["flags"]:  # a busy machine may cause a gap, but none of hours
            assert flag["code"] not in ("non_monotonic_timestamp", "pose_jump", "episode_too_short")
            assert all(end_s < HOUR_S for _, end_s in flag["spans_s"])
        return episode


def hours_off(episode):
    return round((datetime.fromisoformat(episode["started_at"]).timestamp() - time.time()) / HOUR_S)


def test_durations_order_and_delete_last_stay_right(tmp_path):
    with SteppedRig(tmp_path, config={"export": {"prepare_between_takes": False}}) as rig:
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
        wait_for(lambda: [e["id"] for e in rig.episodes()] == [first["id"], second["id"]])


@pytest.mark.long
def test_jobs_the_cache_and_the_fleets_count_outlive_the_steps(tmp_path):
    broker = Mosquitto(tmp_path / "broker")
    config = {"device_id": "pack-1", "mqtt": broker.settings("pack-1")}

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
        wait_for(lambda: not rig.status()["preparation"]["waiting"], 300)
        job, prepared = export(), videos()
        for offset_s in (2 * KEEP_S, -3 * HOUR_S):
            rig.step_to(offset_s)
            assert export()["summary"]["episode_ids"] == [episode["id"] for episode in episodes]
            assert rig.request("GET", f"/jobs/{job['id']}/download").status == 200
        assert videos() == prepared != {}

        rig.step_to(3 * HOUR_S)
        broker.start()
        try:
            with umi_fleet(tmp_path, broker.settings("ledger")) as fleet:
                wait_for(lambda: sum(fleet.accepted("task").values()) == 2, 120)
                rig.take_with_step(-3 * HOUR_S)
                wait_for(lambda: sum(fleet.accepted("task").values()) == 3)
                assert fleet.backpack("pack-1")["online"]
        finally:
            broker.close()
