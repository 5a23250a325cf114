"""ext4 disks that lose power together, and with it all that was not synced.

with Power(tmp_path, [tmp_path / "data"]) as power:
    ...
    power.cut(kill=daemon.kill)
    daemon.wait()
    power.restore()

The cut is made in the drives (drives.py), so the kernel is never told to shut a file system down.
"""

import os
import random
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import pytest

from tests.support import drives
from tests.support.programs import need
from umi_daemon.recording.repair import BOOT_ID

# ext4 must not commit by itself, nor guess that a renamed file wants its data written first. Either
# could hide a missing sync.
MOUNT_OPTIONS = "loop,commit=600,noauto_da_alloc,errors=remount-ro"


class Power:
    """Mounts a new disk on each of `roots`. Their images are kept in `folder`."""

    def __init__(self, folder, roots, seed=0, size="2G"):
        if os.geteuid() or not all(map(os.path.exists, ("/dev/fuse", "/dev/loop-control"))):
            pytest.skip("needs root, FUSE and a loop device")
        self._images = {root: folder / f"disk{n}.img" for n, root in enumerate(roots)}
        self._boot_id = folder / "boot_id"
        self._random = random.Random(seed)
        self._drives = None
        self._mounted = []  # by us, and nothing else is ever unmounted
        for root, image in self._images.items():
            root.mkdir(exist_ok=True)
            assert not (root.is_mount() or any(root.iterdir()) or image.exists())
            _run("mkfs.ext4", "-qm0", "-b4096", "-Elazy_itable_init=0", image, size)

    def __enter__(self):
        try:
            self._boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._switch_off()
        for image in self._images.values():
            image.unlink()

    @property
    def prefix(self):
        """A command run under this sees a boot id that changes with each cut."""
        script = f'mount --bind "$0" {BOOT_ID} && exec "$@"'
        return [need("unshare", "util-linux"), "--mount", "sh", "-c", script, self._boot_id]

    def settle(self):
        """Makes safe all that was written so far."""
        subprocess.run(["sync", "--file-system", *self._images], check=True)

    def cut(self, kill=lambda: None):
        """Calls `kill` while the disks hang, so that no process lives to see one of them fail."""
        print(file=self._drives.stdin, flush=True)
        assert self._drives.stdout.readline() == "off\n"
        kill()
        self._drives.stdin.close()

    def restore(self):
        """As a boot does, it replays the journals. No other repair may be needed."""
        self._switch_off()
        for image in self._images.values():
            _run("e2fsck", "-p", "-Ejournal_only", image)
            _run("e2fsck", "-fn", image)
        self._boot()

    def reboot(self):
        self.cut()
        self.restore()

    def _boot(self):
        self._boot_id.write_text(f"{uuid4()}\n")
        served = {root: Path(f"{image}.drive") for root, image in self._images.items()}
        for drive in served.values():
            drive.touch()
        seed = str(self._random.random())
        self._drives = subprocess.Popen(
            [sys.executable, "-IS", drives.__file__, seed, *self._images.values()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        if not self._drives.stdout.readline():
            pytest.skip("needs the right to mount")
        self._mounted += served.values()
        for root, drive in served.items():
            _run("mount", "-o", MOUNT_OPTIONS, drive, root)
            self._mounted.append(root)

    def _switch_off(self):
        if self._drives:
            with self._drives as ending:
                ending.stdin.close()
                ending.wait()
            self._drives = None
        while self._mounted:
            _run("umount", "--lazy", "--no-canonicalize", self._mounted.pop())


def _run(program, *arguments):
    command = [need(program, "mount e2fsprogs"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{program}: {done.stdout}{done.stderr}"
