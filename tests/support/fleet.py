"""Made-up reports, and `umi fleet` as a real process."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, Request, build_opener

import tomli_w

from tests.support.waiting import PATIENCE_S, wait_for
from umi_daemon.catalog.models import Stream
from umi_daemon.fleet.protocol import EpisodeReport, StatusReport
from umi_daemon.sim.process import reserved_port

CAMPAIGN = {
    "project": {"name": "Spring", "capture_mode": "dual_gripper"},
    "task": "fold-towel",
    "instruction": "Fold the towel in half",
    "target_episodes": 2,
    "devices": ["pack-1", "pack-2"],
}


def event(sequence, episode_id, change="saved", **fields):
    usual = {
        "folder": "disk",
        "stream": "first",
        "project": "Kitchen",
        "task": "cups",
        "campaign": None,
        "number": 0,
        "state": "ready",
        "duration_s": 36,
        "flags": [],
        "verdict": None,
        "operator": "Ana",
        "day": "2026-03-01",
    }
    return EpisodeReport(sequence=sequence, episode_id=episode_id, change=change, **usual | fields)


def status(sent, stream="first", folder="disk", baseline=0, **fields):
    stream = Stream(id=stream, folder=folder, baseline=baseline, sent=sent)
    return StatusReport(stream=stream, **{"online": True, "state": "standby"} | fields)


class FleetApi:
    def __init__(self, url):
        self.url = url

    def call(self, path, body=None, method=None):
        data = body and json.dumps(body).encode()
        request = Request(f"{self.url}/api/v1{path}", data, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE_S) as response:
            return json.load(response)

    def backpack(self, device_id):
        return next((b for b in self.call("/backpacks")["items"] if b["id"] == device_id), {})

    def accepted(self, dimension):
        return {row["key"]: row["accepted"] for row in self.call("/totals")[f"by_{dimension}"]}


@contextmanager
def umi_fleet(folder, mqtt, **http):
    def listens():
        assert process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    config = folder / "fleet.toml"
    command = [sys.executable, "-m", "umi_daemon", "fleet", "--config", config]
    with reserved_port() as port:
        config.write_text(
            tomli_w.dumps({"data_dir": "ledger", "http": {"port": port, **http}, "mqtt": mqtt})
        )
        with subprocess.Popen(command) as process:
            try:
                wait_for(listens)
                yield FleetApi(f"http://127.0.0.1:{port}")
                process.terminate()
                assert process.wait(PATIENCE_S) == 0
            finally:
                process.kill()
