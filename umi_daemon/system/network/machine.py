"""What the kernel tells of this computer and of the far ends of its cables."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from sys import byteorder

ID_FILES = ("etc/machine-id", "sys/firmware/devicetree/base/serial-number")
TCP_ESTABLISHED = "01"


@dataclass(frozen=True)
class Usb:
    vendor: str
    maker: str
    serial: str


@dataclass(frozen=True)
class Marks:
    """What tells this computer from one that runs a copy of its disk."""

    id: str
    macs: frozenset[str]  # of built-in links, since one on USB may be swapped


def is_made_up(mac: str) -> bool:
    """Locally administered, as those are that a phone or a driver draws at random."""
    return not mac or bool(int(mac[:2], 16) & 0x02)


class Machine:
    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root

    def marks(self) -> Marks:
        ids = "\n".join(_read(self._root / name) for name in ID_FILES)
        # NetworkManager changes a radio's address as it scans, but not that of its phy.
        files = (
            *self._root.glob("sys/class/ieee80211/*/macaddress"),
            *self._root.glob("sys/class/net/e*/address"),
        )
        macs = (_read(file) for file in files if not _usb_of(file.parent))
        return Marks(
            hashlib.sha256(f"umi\n{ids}".encode()).hexdigest()[:16],
            frozenset(mac for mac in macs if not is_made_up(mac)),
        )

    def usb(self, link: str) -> Usb | None:
        return _usb_of(self._root / "sys/class/net" / link)

    def plugs(self, link: str) -> str:
        """Changes whenever the cable is pulled, even too briefly for NetworkManager to mind."""
        return _read(self._root / "sys/class/net" / link / "carrier_changes")

    def has_neighbours(self, network: IPv4Network) -> bool:
        """Whether any device there has been in touch, even if it is asleep now."""
        lines = _read(self._root / "proc/net/arp").splitlines()[1:]
        return any(IPv4Address(line.split()[0]) in network for line in lines)

    def has_callers(self, address: IPv4Address) -> bool:
        """Whether anybody, such as an open console, has a connection to this address of ours."""
        ours = f"{int.from_bytes(address.packed, byteorder):08X}:"
        for table in ("tcp", "tcp6"):  # where an IPv4 address is the end of a mapped one
            for line in _read(self._root / "proc/net" / table).splitlines()[1:]:
                _, local, remote, state, *_ = line.split()
                if ours in local and ours not in remote and state == TCP_ESTABLISHED:
                    return True
        return False


def _usb_of(link: Path) -> Usb | None:
    device = (link / "device").resolve().parent
    if not (vendor := _read(device / "idVendor")):
        return None
    return Usb(vendor, _read(device / "manufacturer"), _read(device / "serial"))


def _read(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(errors="replace").strip()
    return ""
