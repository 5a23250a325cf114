"""Lenses that the backpack keeps for grippers whose firmware has no room for them. No I/O."""

from umi_daemon.model.base import Model
from umi_daemon.model.calibration import Fisheye, FisheyeSource
from umi_daemon.model.status import StoredLens


class KeptLens(Model):
    fisheye: Fisheye
    instead_of: Fisheye | None = None  # what the gripper held for that size at the time

    def outranks(self, held: StoredLens) -> bool:
        """It does not once the gripper has been calibrated again, on whichever backpack."""
        return held.source is not FisheyeSource.OWN or held.fisheye == self.instead_of
