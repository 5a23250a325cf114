"""Takes that would drive a bolted arm into the table, as a taller operator's do."""

from umi_daemon.export.plan.findings import Finding
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.model.arm import Placement
from umi_daemon.model.text import Text

# The head is a little higher or lower at each start, and the table seems to move with it.
SWAY_M = 0.05


def depth_below_table_m(placement: Placement, hands: HandPaths) -> float | None:
    """Of the fingertips at their lowest. None unless it is more than the head's sway."""
    table_m = placement.lowest_m
    lowest_m = min(poses[hands.known, 2, 3].min(initial=table_m) for poses in hands.poses.values())
    depth_m = round(table_m - float(lowest_m), 3)
    return depth_m if placement.takes and depth_m > SWAY_M else None


def below_table(depth_m: float) -> Finding:
    message = Text(
        "its fingertips go {cm:.0f} cm below what the placement takes for the table. If the "
        "operator's head was higher at its start, the robot would hit the table, so leave it out",
        cm=100 * depth_m,
    )
    return Finding(code="below_table", message=message)
