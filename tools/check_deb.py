"""The checks of `check_deb.sh`, which gives this a Debian root and a network of its own."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq

from tests.support.virtual_rig import VirtualRig
from umi_daemon.client.connection import ClientError, Connection

START_S = 600  # emulated, on a busy machine
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8"}
PYTHON = "/opt/umi/package/bin/python"
AS_DAEMON = ("setpriv", "--reuid=umi", "--regid=umi", "--init-groups")
OLD_UNIT = "etc/systemd/system/umi-daemon.service"
ENABLED = "etc/systemd/system/multi-user.target.wants/umi-daemon.service"
# Each extension module is loaded with all that it links to, and its package is imported.
IMPORT_ALL = """
import ctypes, importlib, platform, sys, sysconfig
from pathlib import Path
site = Path(sysconfig.get_path("platlib"))
files = [file.relative_to(site) for file in site.rglob("*.so")]
modules = [f for f in files if ".cpython-" in f.name or ".abi3." in f.name]
compiled = []
sys.addaudithook(lambda event, details: event == "compile" and compiled.append(str(details[1])))
for file in modules:
    importlib.import_module(".".join(file.parent.parts) or file.name.partition(".")[0])
    ctypes.CDLL(site / file)
importlib.import_module("umi_daemon.app")
# OpenCV always reads its configuration as source.
stale = [name for name in compiled if name.startswith(str(site)) and "cv2/config" not in name]
assert not stale, f"bytecode is missing or stale: {stale[:3]}"
print(len(modules), "extension modules on", platform.machine())
"""


class Debian:
    def __init__(self, root: Path, deb: Path) -> None:
        self.root, self.state = root, root / "var/lib/umi"
        shutil.copy(deb, root / "tmp/umi.deb")

    def start(self, *command: str, **options) -> subprocess.Popen:
        chroot = ["chroot", self.root, *command]
        return subprocess.Popen(chroot, env=ENVIRONMENT, text=True, **options)

    def run(self, *command: str, status: int = 0) -> str:
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        said, _ = process.communicate()
        assert process.returncode == status, f"{command} ended with {process.returncode}:\n{said}"
        return said

    def install(self) -> str:
        return self.run("dpkg", "--force-unsafe-io", "--install", "/tmp/umi.deb")

    def owners(self) -> dict[Path, int]:
        return {path: path.lstat().st_uid for path in (self.state, *self.state.rglob("*"))}


def it_installs_over_a_manual_installation(debian: Debian) -> str:
    root = debian.root
    (root / OLD_UNIT).write_text("[Service]\nExecStart=/opt/umi/bin/umi serve\n")
    (root / ENABLED).symlink_to(f"/{OLD_UNIT}")
    (root / "opt/umi/bin").mkdir(parents=True)
    for name in ("pyvenv.cfg", "bin/umi"):
        (root / "opt/umi" / name).write_text("home = /nowhere\n")
    said = debian.install()
    assert "Usage: umi" in debian.run("umi", "--help")
    (root / "opt/umi/pyvenv.cfg").unlink()
    assert "may still run" not in said, said
    assert not (root / OLD_UNIT).exists()
    assert (root / "var/backups/umi-daemon" / OLD_UNIT).exists()
    assert (root / ENABLED).readlink() == Path("/lib/systemd/system/umi-daemon.service")
    assert (root / "etc/umi/umi.toml").stat().st_mode & 0o777 == 0o640
    assert not any(debian.state.iterdir()), "an image would share these between backpacks"
    return "its unit is enabled, and the state folder is empty"


def every_native_library_loads(debian: Debian) -> str:
    return debian.run(*AS_DAEMON, PYTHON, "-I", "-W", "ignore", "-c", IMPORT_ALL).strip()


def the_doctor_gives_up_root(debian: Debian) -> str:
    view = debian.run("umi", "doctor", "--bundle", "/root/diagnostics.zip", status=1).splitlines()[
        0
    ]
    assert "what the user umi sees" in view, view
    assert (debian.root / "root/diagnostics.zip").exists()
    assert 0 not in debian.owners().values(), "it has left files of root's"
    return view


def the_daemon_answers(debian: Debian) -> str:
    token = debian.run("umi", "pair", "--token", "check").strip()
    api, deadline_s = Connection("http://127.0.0.1:8080", token), time.monotonic() + START_S
    with debian.start(*AS_DAEMON, "umi", "serve", "--config", "/etc/umi/umi.toml") as daemon:
        try:
            while not (status := _status(api)):
                assert daemon.poll() is None and time.monotonic() < deadline_s, "it did not start"
                time.sleep(1)
            report = debian.run("umi", "doctor", status=1)  # as no device is there
        finally:
            daemon.terminate()
    assert daemon.returncode == 0
    assert "the daemon at http://127.0.0.1:8080 sees" in report and "libx264" in report, report
    assert 0 not in debian.owners().values(), "a command has left files of root's"
    return f"version {status['version']}\n{report}"


def _status(api: Connection) -> dict | None:
    try:
        return api.get("/status")
    except ClientError:
        return None


def an_export_equals_one_made_here(debian: Debian) -> str:
    folder = debian.root / "tmp"
    with VirtualRig(folder / "rig") as rig:
        rig.new_task("dual_gripper")
        rig.record(seconds=2)
        (episode,) = rig.data_dir.rglob("*.mcap")
    shutil.copy(episode, take := folder / "take.mcap")
    take.chmod(0o644)
    options = ("--no-cache", "--encoder", "libx264", "--out")
    debian.run(*AS_DAEMON, "umi", "export", "/tmp/take.mcap", *options, "/tmp/theirs")
    here = [sys.executable, "-m", "umi_daemon", "export", take, *options, folder / "ours"]
    subprocess.run(here, check=True, capture_output=True)
    ours, theirs = (pq.read_table(folder / name / "data") for name in ("ours", "theirs"))
    for column in ("observation.state", "action"):
        np.testing.assert_allclose(theirs[column].to_pylist(), ours[column].to_pylist(), atol=1e-6)
    videos = sorted((folder / "ours").rglob("*.mp4"))
    for video in videos:
        wanted, got = (
            _frames(video),
            _frames(folder / "theirs" / video.relative_to(folder / "ours")),
        )
        assert len(got) == len(theirs) and np.abs(got - wanted).mean() < 1, video
    assert len(videos) == 6
    return f"{len(theirs)} rows and {len(videos)} videos"


def _frames(video: Path) -> np.ndarray:
    with av.open(video) as file:
        return np.array([frame.to_ndarray() for frame in file.decode(video=0)], np.int16)


def a_reinstallation_keeps_the_configuration(debian: Debian) -> str:
    config = debian.root / "etc/umi/umi.toml"
    config.write_text(edited := f"# Ours\n{config.read_text()}")
    debian.install()
    assert config.read_text() == edited
    assert (debian.root / ENABLED).is_symlink()
    return "and the unit stays enabled"


def a_purge_keeps_the_recordings(debian: Debian) -> str:
    for name in ("projects/episode_000001.mcap", "calibration/rig.json"):
        (path := debian.state / name).parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(name))
    before = debian.owners()
    debian.run("dpkg", "--purge", "umi-daemon")
    assert debian.owners() == before
    assert int(debian.run("id", "--user", "umi")) == before[debian.state]
    left = [name for name in ("opt/umi", "etc/umi", ENABLED) if os.path.lexists(debian.root / name)]
    assert not left, left
    return f"{len(before)} files and folders, and their owner"


CHECKS = (
    it_installs_over_a_manual_installation,
    every_native_library_loads,
    the_doctor_gives_up_root,
    the_daemon_answers,
    an_export_equals_one_made_here,
    a_reinstallation_keeps_the_configuration,
    a_purge_keeps_the_recordings,
)

if __name__ == "__main__":
    machine = Debian(*map(Path, sys.argv[1:]))
    for check in CHECKS:
        began_s = time.monotonic()
        seen = check(machine)
        title = check.__name__.replace("_", " ")
        print(f"ok  {title} ({time.monotonic() - began_s:.0f} s): {seen}", flush=True)
