"""Which takes may move to a task, and under which numbers. `carrying` moves their files."""

from collections.abc import Callable, Collection

from umi_daemon.catalog.folder import StoredTake
from umi_daemon.catalog.history import StandsError
from umi_daemon.catalog.models import Episode
from umi_daemon.catalog.store import Store
from umi_daemon.catalog.tasks import free_number
from umi_daemon.model.edits import Moved, Spot
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.text import Text, joined

MoveGuard = Callable[[Episode], None]  # raises if that one may not leave its task now


def unguarded(episode: Episode) -> None:
    """With no daemon, there is no take or job to disturb."""


class Arrivals:
    """Hands out a task's next numbers, to the takes that suit its project."""

    def __init__(self, store: Store, task_id: str) -> None:
        self._folder = store.folder
        with store.reading() as index:
            self._task = task = index.task(task_id)
            self._project = index.project(task.project_id)
            self._siblings = {other.id for other in index.tasks(project_id=task.project_id)}
        self._number = task.next_number

    def next_place(self, take: StoredTake, episode: Episode) -> Moved:
        """The same one again, until `admit` is called."""
        task, project = self._task, self._project
        require_local(episode)
        if episode.task_id not in self._siblings:
            require_same_settings(take, episode.number, project.name, project.settings)
        self._number = free_number(self._folder, task, self._number)
        return Moved(
            project_id=task.project_id,
            project_name=project.name,
            task_id=task.id,
            task_name=task.file.name,
            number=self._number,
            instruction=task.file.instruction,
        )

    def admit(self) -> None:
        self._number += 1


def require_local(episode: Episode) -> None:
    """The new task's dataset and raw copies are made from the file."""
    if not episode.local:
        message = Text("Episode {number} is archived: restore it first", number=episode.number)
        raise ConflictError("archived", message)


def require_way_back(
    store: Store, take: StoredTake, episode: Episode, to: Spot, task_ids: Collection[str]
) -> None:
    """For undoing a move. `task_ids` are those that exist."""
    if not (episode.local or any(copy.format == "raw" for copy in episode.copies)):
        message = Text("The file of episode {number} was given up, so it stays in this task.")
        raise StandsError("archived", message.format(number=episode.number), "moved")
    if to.task_id in task_ids:
        here, there = (store.task(spot.task_id).project_id for spot in (episode, to))
        if here != there and _differences(take.header.settings, store.project(there).settings):
            message = Text(
                "The project that episode {number} came from has other capture settings now, so "
                "it stays in this task."
            )
            raise StandsError("settings_differ", message.format(number=episode.number), "moved")
        return
    if store.trash.holds_task(to.task_id):
        message = Text(
            "The task that episode {number} came from was deleted. Put it back from the trash "
            "first."
        )
        raise ConflictError("task_gone", message.format(number=episode.number))
    message = Text("The task that episode {number} came from was erased, so it stays in this one.")
    raise StandsError("task_gone", message.format(number=episode.number), "moved")


def require_same_settings(
    take: StoredTake, number: int, project_name: str, settings: CaptureSettings
) -> None:
    if differing := _differences(take.header.settings, settings):
        message = Text(
            "Episode {number} was recorded with other settings than project {name} has: "
            "{settings}. Choose a task of a project with the same ones."
        ).format(number=number, name=project_name, settings=joined(differing))
        raise ConflictError("settings_differ", message)


def _differences(ours: CaptureSettings, theirs: CaptureSettings) -> list[str]:
    """One task's takes must export as one dataset."""
    if ours.capture_mode != theirs.capture_mode:
        return [Text("the capture mode")]
    others = _traits(theirs)
    return [name for name, value in _traits(ours).items() if others[name] != value]


def _traits(settings: CaptureSettings) -> dict[str, object]:
    """The settings that matter in its mode."""
    traits: dict[str, object] = {Text("the video quality"): settings.quality}
    if robot := settings.robot:
        schema = robot.model_dump(
            exclude={"min_episode_frames": True, "topics": True, "cameras": {"__all__": {"source"}}}
        )
        return traits | {Text("the robot's schema"): (schema, [*robot.arms])}  # in their order
    if settings.capture_mode.eye_slots:
        traits[Text("the headset's pictures")] = settings.eye_size, settings.headset_image
    return traits | {
        Text("where the headset is worn"): settings.mount,
        Text("the tactile pictures"): (settings.rectify_tactile, settings.tactile_orientation),
        Text("the wrist pictures"): (settings.wrist_size, settings.undistort_wrist),
    }
