"""Correcting the capture settings of a project that has no takes."""

from unittest.mock import Mock

import pytest

from tests.support.data_folder import LOST
from umi_daemon.catalog.index import Index
from umi_daemon.catalog.models import EpisodeChange, NewProject, NewTask, Share
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.model.settings import CaptureSettings

STEREO = CaptureSettings(capture_mode="dual_gripper_stereo", wrist_resolution="1920x1080")
CAMERA = {"source": "bridge", "width": 64, "height": 48, "fps": 30}
ARM = {
    "robot_type": "bench_arm",
    "fps": 30,
    "min_episode_frames": 1,
    "arms": {"main": ["shoulder", "elbow", "gripper"]},
    "cameras": {"top": CAMERA},
    "columns": {"qpos": "state", "action_qpos": "commands", "eef": None, "action_eef": None},
}
TOPICS = {
    "transport": "ros2",
    "streams": {"qpos": {"main": "/joint_states"}},
    "cameras": {"top": "/top/image_raw"},
}
CUPS = NewTask(name="cups", instruction="Stack the cups")


def settings(**changes):
    return CaptureSettings(capture_mode="robot", robot=ARM | changes)


def cameras(**sources):
    return {name: CAMERA | {"source": source} for name, source in sources.items()}


@pytest.fixture
def projects(data_folder):
    return data_folder.catalog.projects


def new_robot(projects, **changes):
    return projects.create(NewProject(name="Bench", capture_mode="robot", robot=ARM | changes)).id


def refusal(projects, project_id):
    """Its code, which the declaration gives beforehand."""
    before = projects.get(project_id)
    with pytest.raises(ConflictError) as refused:
        projects.correct(project_id, STEREO)
    assert projects.get(project_id) == before
    assert projects.declaration(project_id).frozen.code == refused.value.code
    return refused.value.code


@pytest.mark.parametrize("wanted", [STEREO, settings()])
def test_a_correction_keeps_the_tasks_and_outlasts_a_rebuild(data_folder, projects, wanted):
    assert projects.declaration(data_folder.project.id).frozen is None
    projects.correct(data_folder.project.id, wanted)
    data_folder.reopen(rebuild=True)
    project = data_folder.catalog.projects.get(data_folder.project.id)
    assert (project.name, project.tasks, project.settings) == ("Kitchen", 1, wanted)


@pytest.mark.parametrize("error", [SystemExit(), ConflictError("catalog_failed", "Disk full")])
def test_a_correction_that_is_cut_short_leaves_one_declaration(data_folder, monkeypatch, error):
    def arms():
        return [*data_folder.catalog.projects.get(project_id).settings.robot.arms]

    project_id = new_robot(data_folder.catalog.projects, arms={"left": ["j"], "right": ["j"]})
    with monkeypatch.context() as broken, pytest.raises(type(error)):
        broken.setattr(Index, "put_project", Mock(side_effect=error))
        data_folder.catalog.projects.correct(
            project_id, settings(arms={"right": ["j"], "left": ["j"]})
        )
    if isinstance(error, SystemExit):
        data_folder.reopen()
    recorded_with = arms()
    data_folder.reopen(rebuild=True)
    assert arms() == recorded_with


@pytest.mark.parametrize(
    "take",
    [
        lambda folder: folder.save(),
        lambda folder: folder.save(discard=LOST),
        lambda folder: folder.episodes.archive(folder.save().id, confirmed=True),
        lambda folder: folder.record(closed=False),
    ],
    ids=["ready", "discarded", "archived", "unfinished"],
)
def test_any_take_freezes_the_settings(data_folder, projects, take):
    take(data_folder)
    assert refusal(projects, data_folder.project.id) == "has_takes"


@pytest.mark.parametrize("with_its_task", [False, True])
def test_a_take_in_the_trash_freezes_them_until_it_is_erased(data_folder, projects, with_its_task):
    episode, tasks = data_folder.save(), data_folder.catalog.tasks
    tasks.delete(data_folder.add_task("empty").id, "empty")
    if with_its_task:
        item = tasks.delete(data_folder.task.id, "cups")
    else:
        item = data_folder.episodes.delete(episode.id)
    assert refusal(projects, data_folder.project.id) == "takes_in_trash"
    assert projects.correct(new_robot(projects), STEREO).settings == STEREO
    data_folder.trash.erase(item.id)
    assert projects.correct(data_folder.project.id, STEREO).settings == STEREO


def test_a_moved_take_cannot_come_back_to_other_settings(data_folder, projects):
    other = projects.create(NewProject(name="Office", capture_mode="dual_gripper"))
    task, episode = data_folder.catalog.tasks.create(other.id, CUPS), data_folder.save()
    data_folder.curation.change(episode.id, EpisodeChange(task_id=task.id))
    assert refusal(projects, other.id) == "has_takes"
    full_hd = CaptureSettings(capture_mode="dual_gripper", wrist_resolution="1920x1080")
    projects.correct(data_folder.project.id, full_hd)
    with pytest.raises(ConflictError, match="other capture settings now"):
        data_folder.curation.undo(episode.id)
    assert data_folder.episodes.get(episode.id).task_id == task.id


def test_a_campaigns_project_keeps_the_fleets_settings(data_folder, projects):
    data_folder.catalog.tasks.set_share(data_folder.task.id, Share(campaign="a", target_episodes=9))
    assert refusal(projects, data_folder.project.id) == "in_campaign"
    projects.create(NewProject(name="Next", capture_mode="dual_gripper"), "fleet-0123")
    assert refusal(projects, "fleet-0123") == "in_campaign"


def test_a_project_with_a_target_arm_cannot_become_a_robots(projects):
    project = projects.create(NewProject(name="A", capture_mode="dual_gripper", target_arm="ur5e"))
    with pytest.raises(InvalidInputError, match="no target arm"):
        projects.correct(project.id, settings())
    assert projects.declaration(project.id).project.target_arm == "ur5e"


def test_a_password_follows_its_address_and_goes_to_no_other(data_folder, projects):
    top, side = "http://ann:sesame@top.test/", "http://side.test/video?key=sesame"
    project_id = new_robot(projects, cameras=cameras(top=top, side=side, far=top + "far"))
    declared = projects.declaration(project_id)
    assert declared.cameras_with_secrets == ["top", "side", "far"]
    assert "sesame" not in declared.model_dump_json()
    shown = declared.project.camera_sources
    now = cameras(top=shown["top"], renamed=shown["side"], far="http://other.test/far")
    projects.correct(project_id, settings(cameras=now))
    data_folder.reopen(rebuild=True)
    sources = data_folder.catalog.projects.get(project_id).settings.camera_sources
    assert sources == {"top": top, "renamed": side, "far": "http://other.test/far"}
    assert "sesame" not in (data_folder.root / "projects" / project_id / "project.json").read_text()


def test_an_address_that_cannot_be_completed_is_asked_for_in_full(projects):
    both = cameras(a="http://cam.test/?channel=1", b="http://cam.test/?channel=2")
    project_id = new_robot(projects, cameras=both | cameras(c="http://cam.test/key=sesame"))
    with pytest.raises(InvalidInputError, match="camera renamed in full"):
        projects.correct(project_id, settings(cameras=cameras(renamed="http://cam.test/")))
    with pytest.raises(InvalidInputError, match="camera c in full"):
        projects.create(projects.declaration(project_id).project)


def test_names_and_topics_stay_unless_they_are_removed(projects):
    names = {"action_qpos": ["main.shoulder", "main.elbow"]}
    project_id = new_robot(projects, names=names, topics=TOPICS)
    longer = {"main": ["shoulder", "elbow", "wrist", "gripper"]}
    robot = projects.correct(project_id, settings(arms=longer)).settings.robot
    assert (robot.arms, robot.names, robot.topics.model_dump()) == (longer, names, TOPICS)
    assert projects.correct(project_id, settings(names={}, topics=None)).settings == settings()


@pytest.mark.parametrize(
    ("had", "change", "said"),
    [
        ({"topics": TOPICS}, {"cameras": cameras(side="bridge")}, "topics.cameras"),
        ({"topics": TOPICS}, {"arms": {"left": ["a"]}}, "topics.streams.qpos"),
        ({"names": {"qpos": ["a", "b", "c"]}}, {"arms": {"main": ["a"]}}, "other joints"),
        ({"names": {"action_qpos": ["elbow"]}}, {"arms": {"main": ["knee"]}}, "other joints"),
        ({"names": {"action_qpos": ["main.a"]}}, {"arms": {"left": ["a"]}}, "other joints"),
    ],
)
def test_names_and_topics_that_no_longer_fit_are_refused(projects, had, change, said):
    project_id = new_robot(projects, **had)
    with pytest.raises(InvalidInputError, match=said):
        projects.correct(project_id, settings(**change))
    assert projects.get(project_id).settings == settings(**had)


def test_a_declaration_makes_the_same_project_but_no_replay(projects):
    declared = projects.declaration(new_robot(projects, topics=TOPICS, replay_of="abc")).project
    again = projects.create(NewProject.model_validate_json(declared.model_dump_json()))
    assert again.settings == settings(topics=TOPICS)
