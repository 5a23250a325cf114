"""Each change that a catalog makes to its files, for the tests of crashes."""

import shutil

from tests.support.arms import ONE_ARM
from tests.support.data_folder import COPY, contents
from umi_daemon.catalog.models import EpisodeChange, NewProject
from umi_daemon.catalog.project_arm import project_arm
from umi_daemon.model.arm import ArmOptions
from umi_daemon.model.episode import Review, deleted_from

CHANGES = {
    "save": lambda data_folder, episode, file: data_folder.episodes.add(file),
    "replace a trial": lambda data_folder, episode, file: data_folder.episodes.add(file),
    "redo": lambda data_folder, episode, file: data_folder.episodes.add(file),
    "review": lambda data_folder, episode, file: data_folder.episodes.change(
        episode.id, EpisodeChange(review=Review(verdict="fail"))
    ),
    "move": lambda data_folder, episode, file: data_folder.curation.change(
        episode.id, EpisodeChange(task_id=data_folder.plates.id, verdict="pass")
    ),
    "undo a move": lambda data_folder, episode, file: data_folder.curation.undo(episode.id),
    "archive": lambda data_folder, episode, file: data_folder.episodes.archive(
        episode.id, confirmed=False
    ),
    "restore": lambda data_folder, episode, file: data_folder.episodes.restore(episode.id, file),
    "delete": lambda data_folder, episode, file: data_folder.episodes.delete(episode.id),
    "delete two": lambda data_folder, *_: data_folder.curation.delete_many(
        [episode.id for episode in data_folder.episodes.all(None)]
    ),
    "create a project": lambda data_folder, episode, file: data_folder.catalog.projects.create(
        NewProject(name="Lab", capture_mode="dual_gripper")
    ),
    "name an arm": lambda data_folder, *_: data_folder.catalog.arms.put(
        data_folder.project.id, project_arm(ArmOptions(robot=ONE_ARM)), ONE_ARM
    ),
    "delete a task": lambda data_folder, *_: data_folder.catalog.tasks.delete(
        data_folder.task.id, "cups"
    ),
    "delete a project": lambda data_folder, *_: data_folder.catalog.projects.delete(
        data_folder.project.id, "Kitchen"
    ),
    "put back an episode": lambda data_folder, *_: data_folder.trash.restore(
        data_folder.trash.list().items[0].id
    ),
    "put back a project": lambda data_folder, *_: data_folder.trash.restore(
        data_folder.trash.list().items[0].id
    ),
    "erase": lambda data_folder, *_: data_folder.trash.free(1),
}
EARLIER_CHANGES = {
    "restore": "archive",
    "undo a move": "move",
    "put back an episode": "delete",
    "put back a project": "delete a project",
    "erase": "delete a task",
}


def everything(catalog, root):
    trash = [(item.kind, item.episode_id, item.size_bytes) for item in catalog.trash.list().items]
    lists = root.glob("projects/**/deleted.txt")
    return (
        contents(catalog),
        trash,
        [catalog.arms.options(id) for id in catalog.projects.ids()],
        {(p.parent.name, id) for p in lists for id in deleted_from(p.parent)},
    )


def state_of(data_folder):
    catalog = data_folder.catalog
    return everything(catalog, data_folder.root), catalog.outbox.after(0, 100)


def set_the_scene(data_folder, name, backup):
    """Gives the episode that the change is about, the state before it, and the change."""
    episode = data_folder.episodes.add_copy(data_folder.save(trial=1).id, COPY)
    file = shutil.copy(data_folder.episodes.path(episode.id), backup)
    if name == "delete two":
        data_folder.save()
    if "move" in name:
        data_folder.plates = data_folder.add_task("plates")
        data_folder.save(data_folder.plates, trial=1)
    if name in EARLIER_CHANGES:
        CHANGES[EARLIER_CHANGES[name]](data_folder, episode, file)
    before = state_of(data_folder)
    takes = {"save": {}, "replace a trial": {"trial": 1}, "redo": {"replaces": episode.id}}
    if name in takes:
        file = data_folder.record(**takes[name])
    return episode, before, lambda: CHANGES[name](data_folder, episode, file)
