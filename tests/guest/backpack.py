"""The guest as its owner meets it: a tablet, the grippers' buttons and a loudspeaker."""

import io
import json
import time
import tomllib
import wave
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import Error as BrowserError
from scipy.signal import resample_poly

from tests.guest.machine import PATIENCE_S
from tests.support.listening import digits_in
from tests.support.rig_operator import Answer, Operator
from umi_daemon.devices.voice.dictation_engine import RATE_HZ

POLL_S = 2  # asking costs the guest time
WAV_HEAD_BYTES = 44
CARD_RATE_HZ = 44100


def wait_for(condition):
    """Returns its first true value. A tablet that gets no answer just asks again."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            if value := condition():
                return value
        except BrowserError as error:
            value = error.message.partition("\n")[0]
        assert time.monotonic() < deadline, f"still {value!r}"
        time.sleep(POLL_S)


class Simulator:
    """It runs in the guest, from the package."""

    def __init__(self, machine):
        self._machine = machine

    def do(self, step):
        """One of the functions of `rig.sh`."""
        self._machine.run(f"/host/rig.sh {step}")

    def read(self, name):
        return self._machine.run(f"cat /run/sim/{name}")

    @property
    def cameras(self):
        return tomllib.loads(self.read("umi.toml"))["cameras"]

    def press(self, side, gesture):
        url = json.loads(self.read("sim.json"))["control_url"]
        body = json.dumps({"side": side, "gesture": gesture})
        self._machine.run(f"curl --silent --fail --json '{body}' {url}/press")


class Backpack(Operator):
    """All that `page` and `request` send leaves from the guest's tablet, by its radio or cable."""

    wait_for = staticmethod(wait_for)

    def __init__(self, machine, page):
        super().__init__(machine.folder)
        self.machine, self.page = machine, page
        self.sim = Simulator(machine)
        self.address = "192.168.44.1"
        self.token = self.hotspot_password = ""

    @property
    def url(self):
        return f"http://{self.address}:8080"

    def request(self, method, path, body=None):
        response = self.page.request.fetch(
            f"{self.url}/api/v1{path}",
            method=method,
            data=body,
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=60_000,
        )
        return Answer(response.status, response.body())

    def open(self, path):
        """A page of the console, at whichever address the backpack now has."""
        self.page.context.add_cookies([{"name": "umi_8080", "value": self.token, "url": self.url}])
        self.page.goto(f"{self.url}/#/{path}")
        return self.page

    def tablet(self, step):
        """One of the functions of `surroundings.sh`."""
        return self.machine.run(f"/host/surroundings.sh {step}")

    def let_run(self, seconds):
        self.machine.run(f"sleep {seconds}")

    @contextmanager
    def restarting(self):
        """Waits afterwards until the daemon has started again."""
        before = self.get("/restart")["run_id"]
        yield
        wait_for(lambda: self.get("/restart")["run_id"] != before)

    def ask_for_digits(self, count):
        """Double-clicks, and listens to the sound card until it has spoken that many in a row."""
        recording = self.machine.folder / "speaker.wav"
        since = max(recording.stat().st_size, WAV_HEAD_BYTES)
        self.sim.press("right", "double")

        def heard():
            runs = _digits_played(recording.read_bytes()[since:])
            return next((run for run in runs if len(run) == count), None)

        return wait_for(heard)


def _digits_played(stereo):
    left = np.frombuffer(stereo, np.int16, len(stereo) // 2)[::2]
    if not left.any():
        return []
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        sound.writeframes(resample_poly(left / 2, RATE_HZ, CARD_RATE_HZ).astype(np.int16))
    return digits_in(file.getvalue())
