"""When a project's capture settings can be corrected, and what a correction keeps.

They hold for every take of the project, so they are frozen by any take that is there or can come
back from the trash. One that was moved away is checked if that move is undone.
"""

from pydantic import ValidationError

from umi_daemon.catalog.models import FLEET_PREFIX, TrashKind
from umi_daemon.catalog.store import Store
from umi_daemon.model.errors import ConflictError, InvalidInputError, invalid_fields
from umi_daemon.model.names import stream_words
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import CaptureSettings, RobotSchema
from umi_daemon.model.text import Text

TAKE_FILES = "episode_*"  # also those of a take that is archived, unfinished or unreadable

OF_A_CAMPAIGN = Text(
    "A fleet's campaign chose this project's capture settings, so they cannot be changed here."
)
HAS_TAKES = Text(
    "This project has takes, so its capture settings are frozen. For others, start a new project "
    "from it."
)
TAKES_IN_TRASH = Text(
    "Takes of this project are in the trash, so its capture settings are frozen. Erase them for "
    "good, or start a new project from it."
)
STALE_NAMES = Text(
    "The names of {stream} were given for other joints. Correct them too, or remove them."
)


def why_frozen(store: Store, project_id: str) -> ConflictError | None:
    with store.reading() as index:
        tasks = {task.id: task for task in index.tasks(project_id=project_id)}
    if project_id.startswith(FLEET_PREFIX) or any(task.file.share for task in tasks.values()):
        return ConflictError("in_campaign", OF_A_CAMPAIGN)
    if any((store.folder.projects / project_id).rglob(TAKE_FILES)):
        return ConflictError("has_takes", HAS_TAKES)
    for item in store.trash.items():
        is_ours = item.project_id == project_id or item.task_id in tasks
        files = (store.folder.trash / item.id).rglob(TAKE_FILES)
        if is_ours and item.kind is not TrashKind.PROJECT and any(files):
            return ConflictError("takes_in_trash", TAKES_IN_TRASH)
    return None


def corrected(was: CaptureSettings, wanted: CaptureSettings) -> CaptureSettings:
    """A robot's `names` and `topics` stay if `wanted` leaves them out. Either way they must fit."""
    if not (was.robot and wanted.robot):
        return wanted
    unsaid = {"names", "topics"} - wanted.robot.model_fields_set
    robot = dict(wanted.robot) | {key: getattr(was.robot, key) for key in unsaid}
    try:
        settings = CaptureSettings.model_validate(dict(wanted) | {"robot": robot})
    except ValidationError as error:
        raise invalid_fields(error, CaptureSettings.__name__) from None
    for stream, names in was.robot.names.items():
        if names == robot["names"].get(stream) and _outgrown(stream, was.robot, wanted.robot):
            raise InvalidInputError(
                "invalid_request", STALE_NAMES.format(stream=stream_words(stream))
            )
    return settings


def _outgrown(stream: RobotStream, was: RobotSchema, now: RobotSchema) -> bool:
    """Names overrule the arms, so a change to those alone would silently change nothing."""
    gone = {*_joints(was), *_in_full(was)} - {*_joints(now), *_in_full(now)}
    gone_arms = tuple(f"{arm}." for arm in was.arms if arm not in now.arms)
    if any(name in gone or name.startswith(gone_arms) for name in was.names[stream]):
        return True
    if stream is RobotStream.QPOS:
        return _joints(was) != _joints(now)
    # Commands may be for only some of the joints.
    return not stream.is_command and len(was.arms) != len(now.arms)


def _joints(robot: RobotSchema) -> list[str]:
    return [joint for joints in robot.arms.values() for joint in joints]


def _in_full(robot: RobotSchema) -> list[str]:
    return [f"{arm}.{joint}" for arm, joints in robot.arms.items() for joint in joints]
