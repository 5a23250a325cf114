"""`meta/robot.json`: the arm that a dataset's joints are of, and where it stands."""

from pathlib import Path

from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.manifest import Manifest, listed_files, read_manifest, require_traits
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.plan.arm import arm_traits, given_traits
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.kinematics.placement_words import placement_words
from umi_daemon.model.arm import TOLERANCE_DEG, TOLERANCE_M, Arm, Placement, Stand
from umi_daemon.model.arm_words import NOT_CHECKED

ROBOT_FILE = "meta/robot.json"
CONVENTION = (
    "A TCP is at base * FK(joints) * tool, where FK leads from the URDF's root to the tip. It is "
    "the product of each joint's origin and its motion along or about its axis, and then of "
    "tip_origin. A transform is [x, y, z, qw, qx, qy, qz]. Units are metres, radians and seconds."
)


def write_robot_file(contents: Contents, staging: Staging) -> None:
    robot, placement = contents.layout.rows.robot, contents.layout.rows.placement
    if not (robot and placement and contents.form):
        return
    staging.write_json(
        ROBOT_FILE,
        {
            "version": 1,
            "robot": robot.name,
            "frame": contents.form.frame,
            "convention": CONVENTION,
            "arms": {side: _arm(robot.arms[side], at) for side, at in placement.stands.items()},
            "one_base": robot.one_base,
            "max_opening_m": robot.max_opening_m,
            "tool_radius_m": robot.tool_radius_m,
            "placement": {
                **placement.model_dump(exclude={"stands"}),
                "words": placement_words(robot, placement),
            },
            "tolerance": {"position_m": TOLERANCE_M, "angle_deg": TOLERANCE_DEG},
            "not_checked": NOT_CHECKED,
            "notices": [notice.message for notice in robot.notices],
        },
    )


def _arm(arm: Arm, stand: Stand) -> dict[str, object]:
    return {
        "base": stand.base,
        "tool": arm.tool,
        "tip": arm.tip,
        "joints": [joint.name for joint in arm.joints],
        "limits": [joint.limits for joint in arm.joints],
        "speeds": [joint.speed for joint in arm.joints],
        "posture": stand.posture,
        "base_was_searched": stand.searched,
        "chain": [joint.model_dump(exclude={"limits", "speed"}) for joint in arm.joints],
        "tip_origin": arm.tip_origin,
    }


def placement_in(root: Path, options: ExportOptions) -> Placement | None:
    """Of the dataset there, which new takes must keep. Raises if the options ask for another."""
    if not (options.robot and listed_files(root)):
        return None
    return kept_placement(root, read_manifest(root), options)


def kept_placement(root: Path, manifest: Manifest, options: ExportOptions) -> Placement | None:
    """It refuses at once, and not after a search for a placement that could not be used."""
    if not (robot := options.target):
        return None
    hands = options.hands.sides
    asked = options.traits() | arm_traits(robot, hands, None) | given_traits(options.arm, hands)
    require_traits(root, manifest, manifest.all_traits | asked)
    return manifest.layout.rows.placement if manifest.layout else None
