from pathlib import Path

from tests.support.cameras import FakeSysfs
from umi_daemon.devices.discovery import UsbCamera, gripper_ports, usb_cameras


def test_only_the_control_port_of_each_gripper_is_listed(tmp_path):
    sysfs = FakeSysfs(tmp_path)
    sysfs.serial_bridge(0, "1-6.3")
    sysfs.serial_bridge(2, "1-2", usb_id="2341:0043")
    sysfs.serial_bridge(4, "3-1.3")
    assert gripper_ports(tmp_path) == [Path("/dev/ttyACM1"), Path("/dev/ttyACM5")]


def test_a_camera_is_listed_once_with_its_hub(tmp_path):
    FakeSysfs(tmp_path).camera(2, "1-6.2.4", "XCA28Z0023m")
    FakeSysfs(tmp_path).camera(4, "1-5", "Webcam")
    wrist, webcam = usb_cameras(tmp_path)
    assert wrist == UsbCamera(Path("/dev/video2"), "1-6.2.4", "XCA28Z0023m", "01.00.00")
    assert (wrist.hub, webcam.hub) == ("1-6.2", "")


def test_a_device_that_is_half_gone_is_passed_over(tmp_path):
    FakeSysfs(tmp_path).camera(0, "1-6.4", "XCA28Z0023m")
    (tmp_path / "class/video4linux/video0/device").unlink()
    assert usb_cameras(tmp_path) == gripper_ports(tmp_path) == []
