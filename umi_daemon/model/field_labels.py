"""What the console's forms call each field of a request."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from umi_daemon.model.text import Text

# By the end of `Model.key.key`, where the first match wins. Each is a label in the console's
# source, which a test checks. A field that no form has goes by its key.
LABELS = {
    "robot.robot_type": Text("Robot type"),
    "robot.fps": Text("Rows a second"),
    "robot.min_episode_frames": Text("Fewest rows of an episode"),
    "robot.arms.*.[[]key]": Text("Arm"),
    "robot.arms.*": Text("Joints, in order"),
    "robot.arms": Text("Arm"),
    "robot.cameras.*.width": Text("Width"),
    "robot.cameras.*.height": Text("Height"),
    "robot.cameras.*.fps": Text("Frame rate"),
    "robot.cameras.*.source": Text("Device or MJPEG address"),
    "robot.cameras*": Text("Camera"),
    "names.qpos*": Text("Names of the joint positions"),
    "names.eef*": Text("Names of the tool poses"),
    "names.action_qpos*": Text("Names of the joint commands"),
    "names.action_eef*": Text("Names of the tool commands"),
    "robot.topics*": Text("The bridge's topics"),
    "columns.qpos": Text("Column of the joints"),
    "columns.eef": Text("Column of the end effectors"),
    "columns.action_qpos": Text("Column of the joint commands"),
    "columns.action_eef": Text("Column of the end-effector commands"),
    "action_source": Text("Actions come from"),
    "ConsoleSettings.name": Text("Backpack's name"),
    "ConsoleSettings.cameras*": Text("Gripper cameras"),
    "host_names*": Text("More host names"),
    "disk_limit_percent": Text("Disk limit (%)"),
    "prepared_cache_gb": Text("Cache of prepared videos (GB)"),
    "NewSource.source": Text("New address, in full"),
    "*[Pp]roject*.name": Text("Project name"),
    "*Task*.name": Text("Task name"),
    "NewCampaign.task": Text("Task name"),
    "*Campaign*.target_episodes": Text("Shared target (episodes)"),
    "ssid": Text("Network name"),
    "static.address": Text("IP address"),
    "static.prefix": Text("Prefix length"),
    "static.gateway": Text("Gateway"),
    "static.dns*": Text("DNS servers"),
    "HotspotChoice.password": Text("New password"),
    "capture_mode": Text("Capture mode"),
    "max_take_minutes": Text("Longest take (minutes)"),
    "instruction": Text("Instruction"),
    "target_episodes": Text("Target episodes"),
    "target_minutes": Text("Target minutes"),
    "note": Text("Note"),
    "add_tags*": Text("Add these tags"),
    "tags*": Text("Tags"),
    "tag.*": Text("Tagged"),
    "without_tag*": Text("Without the tags"),
    "validation_share": Text("Validation share"),
    "license": Text("Licence"),
    "description": Text("Description"),
    "Preferences.operator": Text("Operator's name"),
    "OpenWidth.open_width_mm": Text("Open width in millimetres"),
    "open_width_mm": Text("Correct the open width (mm)"),
    "format": Text("Format"),
    "codec": Text("Video codec"),
    "size": Text("Picture size"),
    "smooth_ms": Text("Smooth the poses"),
    "tcp_frame": Text("Left gripper's axes"),
    "join_videos": Text("Join the videos"),
    "raw_wrist": Text("Export the wrist cameras without undistortion"),
    "Upload.dataset": Text("Dataset"),
    "destination": Text("Destination"),
    "mount_point": Text("Mount point"),
    "folder": Text("Folder inside it"),
    "endpoint": Text("Address"),
    "region": Text("Region"),
    "bucket": Text("Bucket"),
    "access_key": Text("Access key"),
    "secret_key": Text("Secret key"),
    "host": Text("Host"),
    "port": Text("Port"),
    "username": Text("User name"),
    "password": Text("Password"),
    "ca_certificate": Text("Private authority's certificate (PEM)"),
    "namespace": Text("User or organisation"),
    "token": Text("Token"),
    "name": Text("Name"),
}
ROWS = (["robot", "arms"], ["robot", "cameras"])  # a form repeats their fields for each name


def label_of(model: str, keys: Sequence[str]) -> str:
    path = ".".join(["", model, *keys])
    label = next((text for end, text in LABELS.items() if fnmatchcase(path, f"*.{end}")), None)
    if label and list(keys[:2]) in ROWS and keys[2:]:
        return Text("{label} ({row})", label=label, row=keys[2])
    return label or ".".join(keys)
