"""Naming a project's target arm, and saying how it stands."""

from asyncio import to_thread
from functools import partial

from umi_daemon.backpack.arm_models import BuiltInArm, ProjectsArm, TargetArm, UnfollowedInTask
from umi_daemon.catalog.arms import urdf_name
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.project_arm import ProjectArm
from umi_daemon.control.notices import Notice
from umi_daemon.control.selection import Selection
from umi_daemon.kinematics.built_in import BUILT_IN, built_in
from umi_daemon.kinematics.placement_words import placement_words
from umi_daemon.model.arm import ArmOptions, Placement, Robot, Stand
from umi_daemon.model.arm_words import NOT_CHECKED
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.model.slots import CaptureMode, Side
from umi_daemon.model.text import Text
from umi_daemon.processes.child import Reporter
from umi_daemon.processes.pool import ProcessPool


class TargetArms:
    def __init__(self, catalog: Catalog, selection: Selection, pool: ProcessPool) -> None:
        self._catalog = catalog
        self._selection = selection
        self._pool = pool

    async def resolve(self, options: ArmOptions, mode: CaptureMode) -> ProjectArm:
        """What a project would keep of these options."""
        if mode is CaptureMode.ROBOT:
            message = Text("A robot project records a robot, so it has no target arm.")
            raise InvalidInputError("robot_project", message)
        if built_in(options.robot or ""):
            robot, urdf = await to_thread(_robot_of, options), None
        else:
            robot = await self._pool.call(partial(_robot_of, options))
            urdf = urdf_name(options.robot or "")
        kept = options.model_copy(update={"robot": None}) if urdf else options
        return ProjectArm(options=kept, urdf=urdf, robot=robot, placement=_as_given(options))

    async def set(self, project_id: str, options: ArmOptions) -> ProjectsArm:
        project = await to_thread(self._catalog.projects.get, project_id)
        was = await to_thread(self._catalog.arms.options, project_id)
        if not (was and was[1] == options):
            arm = await self.resolve(options, project.capture_mode)
            await to_thread(self._catalog.arms.put, project_id, arm, options.robot)
        return await self._changed(project_id)

    async def remove(self, project_id: str) -> ProjectsArm:
        await to_thread(self._catalog.arms.put, project_id, None)
        return await self._changed(project_id)

    async def place_again(self, project_id: str) -> ProjectsArm:
        if (arm := await to_thread(self._catalog.arms.get, project_id)) is None:
            raise ConflictError("no_target_arm", Text("Name the project's target arm first."))
        again = arm.model_copy(update={"placed_from": {}, "fixed": False})
        await to_thread(self._catalog.arms.replace, project_id, arm, again)
        return await self._changed(project_id)

    async def describe(self, project_id: str) -> ProjectsArm:
        return ProjectsArm(arm=await to_thread(self._described, project_id))

    async def _changed(self, project_id: str) -> ProjectsArm:
        await self._selection.refresh()
        return await self.describe(project_id)

    def _described(self, project_id: str) -> TargetArm | None:
        if (found := self._catalog.arms.options(project_id)) is None:
            return None
        arm, options = found
        placement, tally = arm.placement, self._catalog.arms.tally(project_id)
        words = placement_words(arm.robot, placement) if placement and placement.takes else []
        return TargetArm(
            options=options,
            robot=arm.robot,
            placement=placement,
            placement_words=[Notice(code="placement", message=each) for each in words],
            fixed=arm.fixed,
            placing=False,
            notices=[],
            not_checked=Notice(code="not_checked", message=NOT_CHECKED),
            export_options=_placed(options, placement) if placement else None,
            judged=tally.judged,
            waiting=tally.waiting,
            cannot_follow=[
                UnfollowedInTask(task_id=task.id, task_name=task.name, episodes=count)
                for task in self._catalog.tasks.list(project_id).items
                if (count := tally.unfollowed.get(task.id))
            ],
        )


def built_in_arms() -> list[BuiltInArm]:
    return [BuiltInArm(id=id, name=arm.name, joints=len(arm.rows)) for id, arm in BUILT_IN.items()]


def _robot_of(options: ArmOptions, _: Reporter | None = None) -> Robot:
    from umi_daemon.kinematics.robots import robot_of

    return robot_of(options)


def _as_given(options: ArmOptions) -> Placement | None:
    """With every base and posture given, even the first take has a placement."""
    if not all(side in options.base and side in options.posture for side in Side):
        return None
    stands = {
        side: Stand(base=options.base[side], posture=options.posture[side], searched=False)
        for side in Side
    }
    return Placement(stands=stands, middle=(0, 0, 0), lowest_m=0, takes=0)


def _placed(options: ArmOptions, placement: Placement) -> ArmOptions:
    base = {side: stand.base for side, stand in placement.stands.items()}
    posture = {side: stand.posture for side, stand in placement.stands.items()}
    return options.model_copy(update={"base": base, "posture": posture})
