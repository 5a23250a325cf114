"""A Debian machine under QEMU, with no link to the outside.

Its clock counts instructions, so to itself it is a board that does two thousand million a second,
however busy the host is. Commands reach it through a serial line, which no change of its network
can cut.
"""

import base64
import json
import socket
import subprocess
import time
from uuid import uuid4

from tests.support.waiting import wait_for

PATIENCE_S = 1200
# QEMU counts a nanosecond for each instruction, which is too slow a board for daemon and simulator
# together. So the kernel is told that the counter runs at 2 GHz, and not to check.
CLOCK = "clocksource=tsc tsc=reliable tsc_early_khz=2000000 nopmtimer nohpet"


class Channel:
    """QEMU's monitor and its guest agent both speak lines of JSON."""

    def __init__(self, path):
        self._socket = socket.socket(socket.AF_UNIX)
        wait_for(lambda: self._socket.connect_ex(str(path)) == 0)
        self._socket.settimeout(PATIENCE_S)
        self._lines = self._socket.makefile("rb")

    def call(self, command, **arguments):
        request = {"execute": command, "arguments": arguments, "id": uuid4().hex}
        self._socket.sendall(json.dumps(request).encode() + b"\n")
        answer = next(a for a in map(json.loads, self._lines) if a.get("id") == request["id"])
        assert "error" not in answer, answer
        return answer["return"]

    def close(self):
        self._lines.close()
        self._socket.close()


class Machine:
    """It sees `folder / "host"` as `/host`. Its disks outlive a power cut; `guest` stays new."""

    def __init__(self, guest, folder):
        self._guest, self.folder = guest, folder
        self.shared = folder / "host"
        self.shared.mkdir(exist_ok=True)
        self._qemu = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.proxy_port = free.getsockname()[1]
        self._new_disk("system", "-b", guest / "disk", "-F", "raw")
        self._new_disk("data", "-o", "size=8G")

    def _new_disk(self, name, *options):
        command = ["qemu-img", "create", "-q", "-f", "qcow2", *options, self.folder / name]
        subprocess.run(command, check=True)

    def _hardware(self):
        def port(number, network):
            card = f"virtio-net-pci,netdev=n{number},mac=52:54:00:00:00:0{number},romfile="
            return ["-netdev", f"{network},id=n{number}", "-device", card]

        proxy = f"user,restrict=on,hostfwd=tcp:127.0.0.1:{self.proxy_port}-:1080"
        return [
            *("-accel", "tcg", "-icount", "shift=0", "-cpu", "Nehalem", "-m", "4G"),
            *("-nodefaults", "-display", "none", "-no-reboot", "-serial", "file:console.log"),
            *("-kernel", self._guest / "kernel", "-initrd", self._guest / "initramfs"),
            *("-append", f"root=/dev/vda console=ttyS0 quiet panic=-1 mitigations=off {CLOCK}"),
            *("-drive", "file=system,if=virtio", "-drive", "file=data,if=virtio"),
            *("-virtfs", "local,path=host,mount_tag=host,security_model=none,readonly=on"),
            *("-qmp", "unix:monitor,server=on,wait=off", "-device", "virtio-serial"),
            *("-chardev", "socket,id=agent,path=agent,server=on,wait=off"),
            *("-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"),
            *("-device", "qemu-xhci", "-device", "virtio-rng-pci"),
            *("-audiodev", "wav,id=speaker,path=speaker.wav", "-device", "AC97,audiodev=speaker"),
            *port(1, "hubport,hubid=0"),  # the backpack's
            *port(2, "hubport,hubid=0"),  # the site's
            *port(3, "hubport,hubid=0"),  # the tablet's
            *port(4, proxy),
        ]

    def switch_on(self):
        self._qemu = subprocess.Popen(["qemu-system-x86_64", *self._hardware()], cwd=self.folder)
        self.connect()
        self._agent.call("guest-ping")

    def connect(self):
        self.monitor = Channel(self.folder / "monitor")
        self.monitor.call("qmp_capabilities")
        self._agent = Channel(self.folder / "agent")

    def cut_power(self):
        self._qemu.kill()
        self.wait_until_off()

    def wait_until_off(self):
        """A reboot, too, ends with the machine off."""
        self._qemu.wait(PATIENCE_S)
        self.monitor.close()
        self._agent.close()

    def attempt(self, script):
        """The exit status and all the output of a shell script that runs as root."""
        shell = ["-e", "-o", "pipefail", "-c", f"exec 2>&1; {script}"]
        started = self._agent.call("guest-exec", path="bash", arg=shell, **{"capture-output": True})
        deadline = time.monotonic() + PATIENCE_S
        while not (ended := self._agent.call("guest-exec-status", **started))["exited"]:
            assert time.monotonic() < deadline, f"still running: {script}"
            time.sleep(0.5)  # asking costs the guest time
        output = base64.b64decode(ended.get("out-data", "")).decode(errors="replace")
        return ended.get("exitcode", -1), output.strip()

    def run(self, script):
        status, output = self.attempt(script)
        assert status == 0, f"{script}\n{output}"
        return output
