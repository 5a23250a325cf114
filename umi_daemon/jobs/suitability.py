"""Whether a project can serve a trainer or an arm, which is known before any take is read."""

from umi_daemon.export.plan.trainers import TRAINERS
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.settings import Trainer
from umi_daemon.model.slots import CaptureMode
from umi_daemon.model.text import Text


def require_suited(trainer: Trainer | None, mode: CaptureMode, robot: str | None = None) -> None:
    if mode is CaptureMode.ROBOT and robot:
        message = Text(
            "This project records a robot, so its episodes are in that robot's joints already. "
            "Leave the target arm out"
        )
        raise InvalidInputError("needs_grippers", message)
    if mode is CaptureMode.ROBOT and not TRAINERS[trainer].takes_robots:
        message = Text(
            "A dataset for {trainer} is made from hand-held grippers, and this project records a "
            "robot. Choose {others}, or no trainer",
            trainer=TRAINERS[trainer].title,
            others=", ".join(each for each in Trainer if TRAINERS[each].takes_robots),
        )
        raise InvalidInputError("needs_grippers", message)
