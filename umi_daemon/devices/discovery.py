"""What is plugged into USB, read from sysfs. It needs no udev, and opens no device."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SYSFS = Path("/sys")
GRIPPER_CONTROL_PORT = ("1a86", "55d2", "02")  # vendor, product, interface


@dataclass(frozen=True, slots=True)
class UsbCamera:
    node: Path
    port: str  # such as 1-6.4: bus 1, its port 6, and port 4 of the hub there
    product: str  # the maker puts its serial here
    usb_serial: str  # the same on all of the maker's wrist cameras

    @property
    def hub(self) -> str:
        """Empty for a camera that is plugged straight into the computer."""
        return self.port.rpartition(".")[0]


def gripper_ports(sysfs: Path = SYSFS) -> list[Path]:
    """The control port of each gripper. Only the gripper itself knows its side."""
    return [
        Path("/dev", node.name)
        for node, interface in _usb_nodes(sysfs, "class/tty/ttyACM*")
        if (
            _attribute(interface.parent, "idVendor"),
            _attribute(interface.parent, "idProduct"),
            _attribute(interface, "bInterfaceNumber"),
        )
        == GRIPPER_CONTROL_PORT
    ]


def usb_cameras(sysfs: Path = SYSFS) -> list[UsbCamera]:
    """Each camera once: its first node gives video, and its second only metadata."""
    return [
        UsbCamera(
            node=Path("/dev", node.name),
            port=interface.parent.name,
            product=_attribute(interface.parent, "product"),
            usb_serial=_attribute(interface.parent, "serial"),
        )
        for node, interface in _usb_nodes(sysfs, "class/video4linux/video*")
        if _attribute(node, "index") == "0"
    ]


def _usb_nodes(sysfs: Path, pattern: str) -> Iterator[tuple[Path, Path]]:
    for node in sorted(sysfs.glob(pattern)):
        try:
            interface = (node / "device").resolve(strict=True)
        except OSError:
            continue  # unplugged while we looked
        if _attribute(interface.parent, "idVendor"):
            yield node, interface


def _attribute(folder: Path, name: str) -> str:
    try:
        return (folder / name).read_text(errors="replace").strip()
    except OSError:
        return ""
