import pytest
from pydantic import ValidationError

from tests.support.episodes import ROBOT
from umi_daemon.export.align import table
from umi_daemon.model.errors import describe_invalid
from umi_daemon.model.settings import RESERVED_COLUMNS, RobotSchema


def complaint(schema):
    with pytest.raises(ValidationError) as raised:
        RobotSchema(**schema)
    return describe_invalid(raised.value)


def without(mapping, missing):
    return {key: value for key, value in mapping.items() if key != missing}


@pytest.mark.parametrize("key", ROBOT)
def test_a_missing_key_is_named(key):
    assert complaint(without(ROBOT, key)).startswith(key)


@pytest.mark.parametrize("stream", ROBOT["columns"])
def test_a_missing_column_is_named(stream):
    assert f"missing {stream} " in complaint(ROBOT | {"columns": without(ROBOT["columns"], stream)})


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"qpos": None}, "qpos: fill it in"),
        ({"action_qpos": None, "action_eef": None}, "the next row's state"),
        ({"eef": "observation.qpos"}, "eef: the name observation.qpos is taken"),
        ({"action_eef": "action"}, "action is taken"),
        ({"qpos": "index"}, "index is taken"),
        ({"qpos": "observation.images.arm"}, "camera"),
    ],
)
def test_columns_that_make_no_dataset_are_refused(columns, said):
    assert said in complaint(ROBOT | {"columns": ROBOT["columns"] | columns})


def test_a_camera_source_that_no_system_call_takes_is_refused():
    camera = ROBOT["cameras"]["cam_high"] | {"source": "/dev/video\0"}
    assert complaint(ROBOT | {"cameras": {"top": camera}}).startswith("cameras.top.source")


def test_a_joint_cannot_be_named_twice():
    assert "arms.a: j is named twice" in complaint(ROBOT | {"arms": {"a": ["j", "j"]}})


def test_a_robot_may_have_nothing_but_joints():
    columns = {"qpos": "observation.state", "eef": None}
    schema = RobotSchema(**ROBOT | {"columns": columns, "action_source": "next_state"})
    assert list(schema.streams) == ["qpos"]
    assert RobotSchema.model_validate_json(schema.model_dump_json()) == schema


def test_the_exporters_own_columns_are_reserved():
    ours = {table.CAPTURE_TIME, table.SYNC_ERROR, table.VALID, table.SUBTASK_INDEX}
    assert ours | {table.STATE, table.ACTION} <= RESERVED_COLUMNS.keys()


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"names": {"qpos": ["j", " j"]}}, "names.qpos: j is named twice"),
        ({"names": {"eef": ["x"]}}, "names: the project has no eef"),
        ({"streams": {"eef": {"a": "/pose"}}}, "topics.streams: the project has no eef"),
        ({"streams": {"qpos": {"b": "/joints"}}}, "topics.streams.qpos: the project has no b"),
        ({"cameras": {"side": "/image"}}, "topics.cameras: the project has no side"),
    ],
)
def test_names_and_topics_are_of_what_the_project_declares(changes, said):
    streams = {"qpos": {"a": "/joints", "a.k": "/gripper"}}
    topics = {"transport": "ros2", "streams": streams, "cameras": {"cam_high": "/image"}}
    robot = ROBOT | {"arms": {"a": ["j", "k"]}, "columns": ROBOT["columns"] | {"eef": None}}
    assert RobotSchema(**robot, topics=topics).topics.streams == streams
    wrong = changes if "names" in changes else {"topics": topics | changes}
    assert said in complaint(robot | wrong)
