"""The real NetworkManager and Avahi, in namespaces that have no link to the outside.

They have their own network, host name, /etc, /run and bus. The code under test stays in the test's
process, and reaches them by the bus's socket. Each cable leads to a namespace of its own.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import need
from tests.support.waiting import PATIENCE_S, wait_for

PROGRAMS = {
    "NetworkManager": "network-manager",
    "dnsmasq": "dnsmasq-base",
    "avahi-daemon": "avahi-daemon",
    "dbus-daemon": "dbus-daemon",
    "ip": "iproute2",
}
BUS = """<busconfig>
  <listen>unix:path={socket}</listen>
  <policy context="default">
    <allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>"""
SETTINGS = """[main]
plugins=keyfile
auth-polkit=false
rc-manager=unmanaged
[connection]
ipv4.dhcp-timeout=4
"""
# With a read-only /sys, NetworkManager does not wait for udev.
ISOLATE = """set -e
mount -t tmpfs run /run
mount -t sysfs -o ro sysfs /sys
mkdir /run/etc /run/work
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/work etc /etc
mount -t tmpfs lib /var/lib
rm -rf /etc/NetworkManager /etc/avahi /etc/hostname
mkdir -p /etc/NetworkManager/system-connections /etc/avahi/services /var/lib/NetworkManager
printf '[server]\\nuse-ipv6=no\\n' >/etc/avahi/avahi-daemon.conf
getent passwd avahi >&2 || echo avahi:x:999:999::/:/bin/false >>/etc/passwd
getent group avahi >&2 || echo avahi:x:999: >>/etc/group
[ ! -e /sbin/modprobe ] || mount --bind /bin/true /sbin/modprobe  # the kernel is not ours
echo debian >/etc/hostname
hostname debian
ip link set lo up
echo isolated
while :; do sleep 1000; done
"""


class Lab:
    def __init__(self, folder):
        for program, package in PROGRAMS.items():
            need(program, package)
        if os.geteuid():
            pytest.skip("needs root, to make namespaces")
        self._folder, self._manager, self._bus = folder, None, None
        self.root = folder / "machine"  # for `Machine`, with what the kernel would say of USB
        self.root.mkdir(parents=True)
        self.bus_address = f"unix:path={folder}/bus"
        self._environment = {
            "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin",
            "DBUS_SYSTEM_BUS_ADDRESS": self.bus_address,
        }
        spaces = ("--net", "--mount", "--uts", "--pid", "--kill-child")
        self._holder = subprocess.Popen(
            ["unshare", *spaces, "sh", "-c", ISOLATE],
            stdout=subprocess.PIPE,
            env=self._environment,
        )
        assert self._holder.stdout.readline() == b"isolated\n"
        children = Path(f"/proc/{self._holder.pid}/task/{self._holder.pid}/children")
        self._enter = ["nsenter", "-t", children.read_text().strip(), "-n", "-m", "-u", "-p"]
        self._started = []

    def boot(self):
        (self._folder / "bus.conf").write_text(BUS.format(socket=self._folder / "bus"))
        (self._folder / "manager.conf").write_text(SETTINGS)
        # Outside the namespaces, or it could not tell NetworkManager which process is calling.
        command = ["dbus-daemon", "--nofork", f"--config-file={self._folder}/bus.conf"]
        self._bus = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        self._started.append(self._bus)
        wait_for((self._folder / "bus").exists)
        self.start_manager()

    def close(self):
        self._holder.kill()  # and with it every process in the namespaces
        if self._bus:
            self._bus.kill()
        for process in (*self._started, self._holder):
            process.communicate(timeout=PATIENCE_S)

    def run(self, *command, check=True):
        done = subprocess.run(
            [*self._enter, *command], env=self._environment, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout + done.stderr

    def start(self, *command):
        with (self._folder / "log").open("a") as log:
            process = subprocess.Popen(
                [*self._enter, *command], env=self._environment, stdout=log, stderr=log
            )
        self._started.append(process)
        return process

    def start_manager(self):
        options = (f"--config={self._folder}/manager.conf", "--debug")
        script = 'echo $$ >/run/manager.pid; exec NetworkManager "$@"'
        self._manager = self.start("sh", "-c", script, "sh", *options)

    def stop_manager(self):
        self.run("sh", "-c", "kill $(cat /run/manager.pid)")
        self._manager.wait(PATIENCE_S)

    def reboot(self, *links):
        """Loses what a reboot loses: the links' addresses, and all that is under /run."""
        self.stop_manager()
        self.run("rm", "-rf", "/run/NetworkManager")
        for link in links:
            self.run("ip", "address", "flush", link)
        self.start_manager()

    def start_avahi(self):
        self.start("avahi-daemon", "--no-drop-root", "--no-chroot", "--no-rlimits")

    def plug(self, link, far_address=None, dhcp=False, usb_vendor=None):
        """A cable whose far end is `far` in the namespace named like the link."""
        if usb_vendor:
            device = self.root / "sys/devices" / link
            (device / "interface").mkdir(parents=True)
            (device / "idVendor").write_text(f"{usb_vendor}\n")
            (entry := self.root / "sys/class/net" / link).mkdir(parents=True)
            (entry / "device").symlink_to(device / "interface")
        self.run("ip", "netns", "add", link)
        self.run("ip", "link", "add", link, "type", "veth", "peer", "name", "far", "netns", link)
        if far_address:
            self.run("ip", "-n", link, "address", "add", f"{far_address}/24", "dev", "far")
        self.run("ip", "-n", link, "link", "set", "far", "up")
        if dhcp:
            self.serve_dhcp(link, far_address)

    def move_quickly(self, link, router):
        """To a network, before NetworkManager has taken the link for lost."""
        self.run("ip", "-n", link, "link", "set", "far", "down")
        self.run("ip", "-n", link, "address", "add", f"{router}/24", "dev", "far")
        self.run("ip", "-n", link, "link", "set", "far", "up")
        self.serve_dhcp(link, router)
        (entry := self.root / "sys/class/net" / link).mkdir(parents=True, exist_ok=True)
        (entry / "carrier_changes").write_text(
            self.run("cat", f"/sys/class/net/{link}/carrier_changes")
        )

    def serve_dhcp(self, link, router):
        """It hands out the address that ends in 50, and offers itself as the router and for DNS."""
        lease = f"{router.rpartition('.')[0]}.50"
        self.run(
            *("ip", "netns", "exec", link, "dnsmasq", "--conf-file=/dev/null", "--port=0"),
            *("--no-ping", "--leasefile-ro", "--pid-file", "--dhcp-authoritative"),
            *(f"--dhcp-range={lease},{lease}", f"--dhcp-option=option:dns-server,{router}"),
        )

    def addresses(self, link):
        shown = json.loads(self.run("ip", "-j", "-4", "address", "show", link))
        return sorted(each["local"] for entry in shown for each in entry["addr_info"])

    def gateways(self):
        routes = json.loads(self.run("ip", "-j", "route", "show", "default"))
        return [route["gateway"] for route in routes]

    def name_servers(self):
        lines = self.run("cat", "/run/NetworkManager/resolv.conf").splitlines()
        return [line.split()[1] for line in lines if line.startswith("nameserver")]

    def stored_profiles(self):
        return self.run(
            "sh", "-c", "cat /etc/NetworkManager/system-connections/* 2>&-", check=False
        )

    def serves_dhcp(self, address):
        """The dnsmasq that does so also listens for DNS, and that on its own address."""
        return f"{address}:53 " in self.run("ss", "--udp", "--listening", "--numeric")
