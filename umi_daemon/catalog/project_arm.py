"""A project's target arm, as `project.json` keeps it."""

import hashlib
from typing import Annotated

from pydantic import StringConstraints

from umi_daemon.kinematics.built_in import built_in
from umi_daemon.model.arm import ArmOptions, Placement, Robot, Stand
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.edits import Trim
from umi_daemon.model.slots import Side

UrdfName = Annotated[str, StringConstraints(pattern=r"^arm-[0-9a-f]+\.urdf$")]


class ProjectArm(Model):
    options: ArmOptions  # without a URDF's text, since every edit of an episode reads its project
    urdf: UrdfName | None = None  # the file beside `project.json` that has the text
    robot: Robot
    placement: Placement | None = None
    placed_from: dict[Identifier, Trim | None] = {}  # those episodes, and their trims at the time
    fixed: bool = False  # or else it follows the project's first takes
    rough: bool = False  # it is from a quick search, and a full one is due

    @property
    def settled(self) -> bool:
        """Its stands will not move by themselves."""
        return self.fixed or given_placement(self.options) is not None

    @property
    def key(self) -> str | None:
        """Of all that a verdict depends on, beside the take. None while none can be given."""
        if self.placement is None:
            return None
        stands = sorted((str(side), s.base, s.posture) for side, s in self.placement.stands.items())
        return _digest(self.robot.model_dump_json(exclude={"name", "notices"}) + repr(stands))


def project_arm(options: ArmOptions) -> ProjectArm:
    """Raises `InvalidInputError` if they make no robot. Reading a large URDF takes a while."""
    from umi_daemon.kinematics.robots import robot_of

    robot, urdf = robot_of(options), None
    if options.robot and not built_in(options.robot):
        # A new text has a new name, so that writing `project.json` changes both at once.
        urdf = f"arm-{_digest(options.robot)}.urdf"
        options = options.model_copy(update={"robot": None})
    return ProjectArm(options=options, urdf=urdf, robot=robot, placement=given_placement(options))


def given_placement(options: ArmOptions) -> Placement | None:
    """With every base and posture given, even the first take has one. It has no landmarks yet."""
    if not all(side in options.base and side in options.posture for side in Side):
        return None
    stands = {
        side: Stand(base=options.base[side], posture=options.posture[side], searched=False)
        for side in Side
    }
    return Placement(stands=stands, middle=(0, 0, 0), lowest_m=0, takes=0)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
