"""Whether this process may use the devices and its own folders, and what stands in its way."""

import grp
import os
import stat
from pathlib import Path

from umi_daemon.devices.discovery import gripper_ports, usb_cameras
from umi_daemon.doctor.findings import Finding, ok, problem
from umi_daemon.model.config import Config
from umi_daemon.model.text import Text, joined

GROUP_MAY_USE = stat.S_IRGRP | stat.S_IWGRP
ALL_MAY_USE = stat.S_IROTH | stat.S_IWOTH


def check_permissions(config: Config) -> Finding:
    nodes = {
        *(config.grippers.ports or gripper_ports()),
        *(camera.node for camera in usb_cameras()),
        *(camera.device for camera in config.cameras.values() if camera.device),
    }
    present = sorted(node for node in nodes if node.exists())
    folders = sorted({config.state_folder, config.data_dir, config.calibration_folder})
    if faults := [*filter(None, (*map(why_closed, present), *map(_why_unwritable, folders)))]:
        return problem("permissions", joined(faults, Text.in_context("list of sentences", "; ")))
    seen = Text("all {count} device nodes can be opened", count=len(present))
    return ok("permissions", seen)


def why_closed(node: Path) -> Text | None:
    """Asks the kernel, which also knows a service's limits. Opening would disturb a gripper."""
    if os.access(node, os.R_OK | os.W_OK):
        return None
    return explain_refusal(node, node.stat(), {os.getgid(), *os.getgroups()})


def explain_refusal(node: Path, file: os.stat_result, groups: set[int]) -> Text:
    group_may = file.st_mode & GROUP_MAY_USE == GROUP_MAY_USE
    if file.st_mode & ALL_MAY_USE == ALL_MAY_USE or (group_may and file.st_gid in groups):
        return Text(
            "the service may not open {node}: restart it, and if that does not help, add "
            "DeviceAllow={node} with `sudo systemctl edit umi-daemon`",
            node=node,
        )
    if group_may and file.st_gid != 0:
        message = Text("cannot open {node}: add the daemon's user to the group {group}")
        return message.format(node=node, group=_group_name(file.st_gid))
    return Text("only its owner can open {node}: a udev rule must give it to a group", node=node)


def _why_unwritable(folder: Path) -> Text | None:
    """What a command under sudo has left behind is at the top, as a lock or a folder."""
    if not folder.exists():
        return None
    inside = sorted(folder.iterdir()) if os.access(folder, os.R_OK | os.X_OK) else []
    for path in (folder, *inside):
        kept_by_us = path.name == "lock" or (path.is_dir() and path.name != "lost+found")
        if kept_by_us and not os.access(path, os.W_OK):
            message = Text("cannot write to {path}: it must belong to the daemon's user")
            return message.format(path=path)
    return None


def _group_name(number: int) -> str:
    try:
        return grp.getgrgid(number).gr_name
    except KeyError:
        return str(number)
