"""A packaged backpack's folders under a root of its own, with a stand-in for systemd."""

import json
import os
import shutil
from pathlib import Path

from tests.support.programs import need
from tests.support.virtual_time import VirtualClock
from umi_daemon.backpack import health_check
from umi_daemon.system.updates import places
from umi_daemon.system.updates.__main__ import main
from umi_daemon.system.updates.bundle import write_bundle
from umi_daemon.system.updates.keys import make_key_pair, read_private_key
from umi_daemon.system.updates.record import read_record
from umi_daemon.system.updates.trial import HEALTHY, Sight
from umi_daemon.system.updates.updater import Updater

# What systemd sees of a version, by the seconds since its start. Its `bin/python` names one.
MANNERS = {
    "sound": lambda age_s: Sight("active", 0, HEALTHY) if age_s > 5 else Sight("activating"),
    "crashing": lambda age_s: Sight("activating", failed_starts=int(age_s / 3)),
}


def version_folder(folder, version, manner="sound", filler_bytes=0, **build):
    (folder / "bin").mkdir(parents=True)
    (folder / "filler").write_bytes(os.urandom(filler_bytes))
    (folder / "bin/python").write_text(manner)
    build = {"version": version, "architecture": "arm64", "system_files": 1} | build
    (folder / "build.json").write_text(json.dumps(build))
    return folder


def new_key(folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    make_key_pair(folder / f"{name}.key", folder / f"{name}.pub")
    return read_private_key(folder / f"{name}.key", ask_passphrase=None)


def spare_flushing(folder, monkeypatch):
    """It would wait for all that other programs have written."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    (folder / "sync").symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


class HastyClock(VirtualClock):
    """Nobody waits for it. `meanwhile` is called in each sleep."""

    def meanwhile(self):
        pass

    def sleep(self, seconds):
        self.advance(seconds)
        self.meanwhile()


class Machine:
    """It is the updater's `Unit` too. `running` is the folder that the launcher started."""

    def __init__(self, folder, version="1.0"):
        need("zstd", "zstd")
        self.folder, self.places = folder, places.Places(folder / "root")
        self.clock = HastyClock()
        self.key = new_key(self.places.keys, "maker")
        version_folder(self.places.folder("package"), version)
        self.places.install_request.parent.mkdir(parents=True)
        self.places.takes_lock.touch()
        self.running, self._started_s, self.stops = None, 0, 0
        self.start()

    def bundle(self, version, manner="sound", key=None, **build):
        number = len([*self.folder.glob("*.umi")])
        folder = version_folder(self.folder / f"build-{number}", version, manner, **build)
        write_bundle(folder, key or self.key, path := self.folder / f"{number}.umi")
        return path

    def updater(self):
        return Updater(self.places, self, self.clock)

    def run(self, *arguments):
        """As a unit does. Returns the reason of the last outcome."""
        main(self.updater(), list(arguments))
        return self.record.outcome and self.record.outcome.reason

    def install(self, bundle):
        self.places.install_request.write_bytes(bundle.read_bytes())
        return self.run("inbox")

    def step_back(self):
        self.places.back_request.touch()
        return self.run("inbox")

    def boot(self):
        self.running = None
        for request in self.places.install_request.parent.iterdir():
            request.unlink()
        if self.places.work.exists():  # the condition of the recovery's unit
            self.run("recover")
        self.start()

    @property
    def record(self):
        return read_record(self.places)

    @property
    def version(self):
        return self.running and places.read_build(self.running).version

    def kept(self):
        """Whatever lies in the updater's folders."""
        ours = [*self.places.home.iterdir(), *self.places.versions.glob("*")]
        return {path.name for path in ours} - {"package", "versions", "current", "updates.json"}

    def host_daemons(self, monkeypatch):
        """A daemon that starts in this process takes itself for the `running` version."""
        monkeypatch.setattr(places, "running_folder", lambda: self.running)

    # The daemon's unit

    def start(self):
        if not self.running:
            link = self.places.link
            self.running = Path(link.resolve() if link.exists() else self.places.folder("package"))
            self._started_s = self.clock.now_s()

    def stop(self):
        self.running, self.stops = None, self.stops + 1

    def forget_failures(self):
        pass

    def look(self):
        if not self.running:
            return Sight()
        manner = (self.running / "bin/python").read_text()
        return MANNERS[manner](self.clock.now_s() - self._started_s)


class RigMachine(Machine):
    """Its unit is the rig's daemon. `on_trial` is called once that runs in a new version."""

    def __init__(self, folder, rig, monkeypatch):
        self.rig, self.report, self.on_trial = rig, "", lambda: None
        self.host_daemons(monkeypatch)
        monkeypatch.setattr(health_check, "notify_status", lambda new: setattr(self, "report", new))
        super().__init__(folder)

    def start(self):
        if not self.running:
            super().start()
            self.report = ""
            self.rig.start_daemon()
            if self.record.change:
                self.rig.wait_for(lambda: self.report)
                self.on_trial()

    def stop(self):
        self.rig.stop_daemon()
        super().stop()

    def look(self):
        return Sight("active", report=self.report) if self.running else Sight()
