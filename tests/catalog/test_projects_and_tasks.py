import pytest
from pydantic import ValidationError

from tests.support.shelf import COPY, LOST, SECONDS
from umi_daemon.catalog.records import NewProject, NewTask, ProjectChange, Share, TaskChange
from umi_daemon.model.errors import ConflictError, InvalidInputError, NotFoundError


@pytest.mark.parametrize("name", ["", "Pick", "pick chips", "pick_chips", "../x", "杯子", "a" * 65])
def test_a_task_name_is_lowercase_letters_digits_and_hyphens(name):
    with pytest.raises(ValidationError, match="lowercase letters"):
        NewTask(name=name, instruction="Pick")
    assert NewTask(name=" pick-2\n", instruction="Pick").name == "pick-2"


def test_capture_settings_cannot_be_changed(shelf):
    with pytest.raises(ValidationError, match="capture_mode"):
        ProjectChange(capture_mode="dual_gripper_stereo")
    changed = shelf.catalog.projects.change(shelf.project.id, ProjectChange(name="厨房 / 2"))
    assert (changed.name, changed.settings) == ("厨房 / 2", shelf.project.settings)


def test_a_change_keeps_what_it_leaves_out_and_clears_what_is_null(shelf):
    task = shelf.add_task("fold", target_episodes=5, target_minutes=2)
    changed = shelf.catalog.tasks.change(task.id, TaskChange(target_minutes=None))
    assert changed == task.model_copy(update={"target_minutes": None})
    with pytest.raises(ValidationError, match="instruction: cannot be null"):
        TaskChange(instruction=None)


def test_two_tasks_of_a_project_cannot_share_a_name(shelf):
    with pytest.raises(ConflictError, match="cups"):
        shelf.add_task("cups")
    with pytest.raises(ConflictError, match="cups"):
        shelf.catalog.tasks.change(shelf.add_task("fold").id, TaskChange(name="cups"))


def test_lists_keep_the_order_of_creation(shelf):
    for name in "zyxw":
        shelf.add_task(name)
        shelf.catalog.projects.create(NewProject(name=name, capture_mode="dual_gripper"))
    for page in (
        shelf.catalog.projects.list(2, 2),
        shelf.catalog.tasks.list(shelf.project.id, 2, 2),
    ):
        assert ([item.name for item in page.items], page.total) == (["y", "x"], 5)


def test_uploading_and_archiving_free_no_room_under_the_target_but_deleting_does(shelf):
    task = shelf.add_task("fold", target_episodes=2, target_minutes=0.001)
    first = shelf.save(task)
    shelf.save(task, discard=LOST)
    assert not shelf.catalog.tasks.get(task.id).target_reached

    second = shelf.save(task)
    shelf.episodes.add_copy(first.id, COPY)
    shelf.episodes.archive(first.id, confirmed=False)
    task = shelf.catalog.tasks.get(task.id)
    assert (task.episodes, task.seconds, task.target_reached) == (2, 2 * SECONDS, True)
    assert shelf.catalog.projects.get(shelf.project.id).counts == task.counts

    shelf.episodes.delete(second.id)
    assert not shelf.catalog.tasks.get(task.id).target_reached


def test_a_shared_target_that_is_met_closes_the_task(shelf):
    share = Share(campaign="spring", target_episodes=100, met=True)
    assert shelf.catalog.tasks.set_share(shelf.task.id, share).target_reached


@pytest.mark.parametrize("kind", ["project", "task"])
def test_deleting_a_task_or_project_needs_its_name_and_takes_every_file(shelf, kind):
    episode = shelf.save()
    (prepared := shelf.root / "prepared" / episode.id).mkdir(parents=True)
    owner, doomed = getattr(shelf.catalog, f"{kind}s"), getattr(shelf, kind)
    with pytest.raises(InvalidInputError, match=doomed.name):
        owner.delete(doomed.id, "yes")
    assert prepared.exists() and shelf.episodes.path(episode.id).exists()

    owner.delete(doomed.id, f" {doomed.name} ")
    assert not prepared.exists() and not list(shelf.root.glob("projects/**/*.mcap"))
    for get, id in ((owner.get, doomed.id), (shelf.episodes.get, episode.id)):
        with pytest.raises(NotFoundError):
            get(id)


def test_an_id_that_is_a_path_finds_nothing(shelf):
    with pytest.raises(NotFoundError):
        shelf.catalog.tasks.create("..", NewTask(name="a", instruction="b"))
    with pytest.raises(NotFoundError):
        shelf.catalog.projects.delete("..", "..")


def test_a_projects_longest_take_can_be_given_and_changed_within_its_bounds(shelf):
    projects = shelf.catalog.projects
    assert shelf.project.max_take_minutes == 30
    projects.create(NewProject(name="Lab", capture_mode="dual_gripper", max_take_minutes=2))
    projects.change(shelf.project.id, ProjectChange(max_take_minutes=90))
    shelf.reopen(rebuild=True)
    assert [project.max_take_minutes for project in shelf.catalog.projects.list().items] == [90, 2]
    for wrong in (0, 121, None):
        with pytest.raises(ValidationError, match="max_take_minutes"):
            ProjectChange(max_take_minutes=wrong)
