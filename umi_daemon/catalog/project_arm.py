"""A project's target arm, as `project.json` keeps it."""

import hashlib
from typing import Annotated

from pydantic import StringConstraints

from umi_daemon.model.arm import ArmOptions, Placement, Robot
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.edits import Trim

UrdfName = Annotated[str, StringConstraints(pattern=r"^arm-[0-9a-f]+\.urdf$")]


class ProjectArm(Model):
    options: ArmOptions  # without a URDF's text, since every edit of an episode reads its project
    urdf: UrdfName | None = None  # the file beside `project.json` that has the text
    robot: Robot
    placement: Placement | None = None
    placed_from: dict[Identifier, Trim | None] = {}  # those episodes, and their trims at the time
    fixed: bool = False  # or else it follows the project's first takes

    @property
    def key(self) -> str | None:
        """Of all that a verdict depends on, beside the take. None while none can be given."""
        if self.placement is None:
            return None
        stands = sorted((str(side), s.base, s.posture) for side, s in self.placement.stands.items())
        return digest(self.robot.model_dump_json(exclude={"name", "notices"}) + repr(stands))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
