"""The bridge cannot import the daemon's models, so what it repeats of them is held to them here."""

from pydantic import TypeAdapter

from umi_daemon.bridge import command, pictures
from umi_daemon.bridge.routing import choices, commands, wiring
from umi_daemon.bridge.sending import backlog
from umi_daemon.bridge.survey import creating, topic_names
from umi_daemon.catalog.models import TaskName
from umi_daemon.devices import bridge_batches, bridges
from umi_daemon.export.align.robot import STATE_OF
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import EEF_VALUES, Key, RobotTopics
from umi_daemon.recording.quality.gaps import BRIDGE_PERIODS, LONGEST_PERIOD_MS
from umi_daemon.web.api import Paging
from umi_daemon.web.bodies import BATCH_BODY_BYTES, MAX_BODY_BYTES


def field_of(model, name):
    return model.model_json_schema()["properties"][name]


def test_both_name_the_same_streams_poses_and_transports():
    assert set(choices.FLAGS) == set(RobotStream)
    assert choices.STATE_OF == STATE_OF
    assert wiring.WHOLE_POSE == EEF_VALUES
    for model in (bridge_batches.Batch, RobotTopics):
        assert set(field_of(model, "transport")["enum"]) == set(command.TRANSPORTS)


def test_both_wait_equally_long():
    assert commands.MISSED_PERIODS == BRIDGE_PERIODS
    assert commands.SILENT_NS == LONGEST_PERIOD_MS * 10**6
    assert backlog.PICTURE_PATIENCE_NS == bridges.LONGEST_WAIT_NS


def test_the_fullest_batch_is_within_the_daemons_limits():
    assert backlog.BATCH_VECTORS <= bridge_batches.MAX_VECTORS
    assert backlog.BATCH_PICTURES <= bridge_batches.MAX_PICTURES
    assert 2 * backlog.BATCH_LOSSES <= bridge_batches.MAX_LOSSES  # with its own stale pictures
    assert field_of(bridge_batches.BatchLoss, "problem")["maxLength"] == backlog.MAX_PROBLEM
    jpeg_bytes = max(pictures.MAX_JPEG_BYTES, backlog.BATCH_PICTURE_BYTES)
    assert jpeg_bytes + MAX_BODY_BYTES < BATCH_BODY_BYTES


def test_what_it_creates_and_asks_for_is_within_the_daemons_limits():
    longest = topic_names.key("a" * 100, "arm")
    numbered = topic_names.key(longest, "arm", taken=[longest])
    assert TypeAdapter(Key).validate_python(numbered) == f"{longest}_2"
    task = "a" * creating.MAX_TASK_NAME + "-999"
    assert TypeAdapter(TaskName).validate_python(task) == task
    assert field_of(Paging, "limit")["maximum"] >= creating.PAGE
