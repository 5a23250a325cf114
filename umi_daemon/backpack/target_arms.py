"""Naming a project's target arm, and saying how it stands."""

from asyncio import to_thread
from collections.abc import Iterator
from functools import partial

from umi_daemon.backpack.arm_models import BuiltInArm, ProjectsArm, TargetArm, UnfollowedInTask
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import NO_ARM_FOR_A_ROBOT
from umi_daemon.catalog.project_arm import ProjectArm, project_arm
from umi_daemon.control.notices import Notice
from umi_daemon.control.selection import Selection
from umi_daemon.jobs.judging import Judging
from umi_daemon.kinematics.built_in import BUILT_IN, built_in
from umi_daemon.kinematics.placement_words import placement_words
from umi_daemon.model.arm import ArmOptions, Placement
from umi_daemon.model.arm_words import NOT_CHECKED
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.text import Text
from umi_daemon.processes.child import Reporter
from umi_daemon.processes.pool import ProcessPool

# These change a verdict, but are no reason to move a base that may be bolted down.
NOT_FOR_PLACING = {"robot", "joint_speeds", "max_opening_mm", "tool_radius_mm"}


class TargetArms:
    def __init__(
        self, catalog: Catalog, selection: Selection, judging: Judging, pool: ProcessPool
    ) -> None:
        self._catalog, self._arms = catalog, catalog.arms
        self._selection = selection
        self._judging = judging
        self._pool = pool

    async def set(self, project_id: str, options: ArmOptions) -> ProjectsArm:
        if (await to_thread(self._catalog.projects.get, project_id)).settings.robot:
            raise ConflictError("robot_project", NO_ARM_FOR_A_ROBOT)
        if built_in(options.robot or ""):
            arm = await to_thread(project_arm, options)
        else:
            arm = await self._pool.call(partial(_read_urdf, options))
        await to_thread(self._put, project_id, arm, options.robot)
        return await self._changed(project_id)

    async def remove(self, project_id: str) -> ProjectsArm:
        await to_thread(self._arms.put, project_id, None)
        return await self._changed(project_id)

    async def place_again(self, project_id: str) -> ProjectsArm:
        """The placement that it has serves until the new one is found."""
        await to_thread(self._loosen, project_id)
        return await self._changed(project_id)

    async def describe(self, project_id: str) -> ProjectsArm:
        return ProjectsArm(arm=await to_thread(self._described, project_id))

    async def _changed(self, project_id: str) -> ProjectsArm:
        self._judging.try_again(project_id)
        await self._selection.refresh()
        await self._judging.drop_stale_flags(project_id)
        return await self.describe(project_id)

    def _put(self, project_id: str, arm: ProjectArm, text: str | None) -> None:
        with self._arms.lock:
            was = self._arms.get(project_id)
            if was and _shape_of(was) == _shape_of(arm):
                arm = was.model_copy(update={"options": arm.options, "robot": arm.robot})
            self._arms.put(project_id, arm, text)

    def _loosen(self, project_id: str) -> None:
        with self._arms.lock:
            if (arm := self._arms.get(project_id)) is None:
                raise ConflictError("no_target_arm", Text("Name the project's target arm first."))
            if not any(take.local for take in self._arms.sound_takes(project_id)):
                message = Text("The project has no sound take on this device. Record one first.")
                raise ConflictError("no_sound_take", message)
            self._arms.put(project_id, arm.model_copy(update={"placed_from": {}, "fixed": False}))

    def _notices(
        self, project_id: str, arm: ProjectArm, options: ArmOptions, failure: str
    ) -> Iterator[Notice]:
        if failure:
            message = Text("No placement could be proposed. {reason}", reason=failure)
            yield Notice(code="placing_failed", message=message)
        if options.robot is None:
            message = Text("The arm's URDF is missing from the project's folder. Choose it again.")
            yield Notice(code="urdf_missing", message=message)
        if arm.fixed and arm.placement and any(s.searched for s in arm.placement.stands.values()):
            sound = self._arms.sound_takes(project_id, among=arm.placed_from.keys())
            if gone := len(arm.placed_from) - len(sound):
                message = Text.plural(
                    "{count} take that the placement was proposed from has been deleted, failed "
                    "or moved. Propose it again, unless the arms are bolted down.",
                    "{count} takes that the placement was proposed from have been deleted, failed "
                    "or moved. Propose it again, unless the arms are bolted down.",
                    gone,
                )
                yield Notice(code="takes_gone", message=message)

    def _described(self, project_id: str) -> TargetArm | None:
        if (found := self._arms.options(project_id)) is None:
            return None
        arm, options = found
        placement, tally = arm.placement, self._arms.tally(project_id)
        proposal, failure = self._judging.proposal(project_id, arm)
        words = placement_words(arm.robot, placement) if placement and placement.takes else []
        return TargetArm(
            options=options,
            robot=arm.robot,
            placement=placement,
            placement_words=[Notice(code="placement", message=each) for each in words],
            fixed=arm.settled,
            placing=proposal is not None,
            notices=[*self._notices(project_id, arm, options, failure)],
            not_checked=Notice(code="not_checked", message=NOT_CHECKED),
            export_options=_placed(options, placement) if placement else None,
            judged=tally.judged,
            not_judged=tally.not_judged,
            waiting=tally.waiting,
            cannot_follow=[
                UnfollowedInTask(task_id=task.id, task_name=task.name, episodes=count)
                for task in self._catalog.tasks.list(project_id).items
                if (count := tally.unfollowed.get(task.id))
            ],
        )


def built_in_arms() -> list[BuiltInArm]:
    return [BuiltInArm(id=id, name=arm.name, joints=len(arm.rows)) for id, arm in BUILT_IN.items()]


def _read_urdf(options: ArmOptions, _: Reporter) -> ProjectArm:
    return project_arm(options)


def _shape_of(arm: ProjectArm) -> object:
    return arm.robot.name, arm.urdf, arm.options.model_dump(exclude=NOT_FOR_PLACING)


def _placed(options: ArmOptions, placement: Placement) -> ArmOptions:
    base = {side: stand.base for side, stand in placement.stands.items()}
    posture = {side: stand.posture for side, stand in placement.stands.items()}
    return options.model_copy(update={"base": base, "posture": posture})
