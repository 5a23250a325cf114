import json

import pytest

from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.model.errors import InvalidInputError


def load(folder, **tables):
    (folder / "rig.json").write_text(json.dumps(tables))
    return CalibrationStore(folder).rig


def test_a_slot_typed_in_another_letter_case_still_counts(tmp_path):
    assert load(tmp_path, latencies_ms={"Left_Wrist ": 40}).latencies_ms == {"left_wrist": 40}


@pytest.mark.parametrize(
    ("position", "orientation", "cause"),
    [([-160, -105, 25], [0, 0, 0, 1], "give metres"), ([0, 0, 0], [0, 0, 90, 1], "quaternion")],
)
def test_a_tcp_offset_in_other_units_is_refused(tmp_path, position, orientation, cause):
    offset = {"position": position, "orientation": orientation}
    with pytest.raises(InvalidInputError, match=f"rig.json: tcp_offsets.left: .*{cause}"):
        load(tmp_path, tcp_offsets={"left": offset})


def test_a_width_written_by_hand_is_found_replaced_and_cleared(tmp_path):
    load(tmp_path, open_widths_mm={" tcgu1M": 148, "other": 150}, sharpness_baselines={"cam": 90})
    store = CalibrationStore(tmp_path)
    assert store.open_width_mm("TCGU1m") == 148
    store.store_open_width("TCGU1m", 149)
    assert CalibrationStore(tmp_path).rig.open_widths_mm == {" tcgu1M": 149, "other": 150}
    store.store_open_width("TCGU1m", None)
    kept = CalibrationStore(tmp_path).rig
    assert (kept.open_widths_mm, kept.sharpness_baselines) == ({"other": 150}, {"cam": 90})


@pytest.mark.parametrize(
    ("widths", "cause"),
    [
        ({"TCGU1m": 0.148}, "TCGU1m: .* Give millimetres"),
        ({"Left": 148}, "'Left' is not a gripper's serial"),
        ({"": 148}, "'' is not a gripper's serial"),
        ({"TCGU1m": 148, "tcgu1m ": 150}, "tcgu1m is there twice"),
    ],
)
def test_a_width_that_would_be_misread_or_ignored_is_refused(tmp_path, widths, cause):
    with pytest.raises(InvalidInputError, match=f"rig.json: open_widths_mm.*{cause}"):
        load(tmp_path, open_widths_mm=widths)


def test_only_an_empty_table_of_a_newer_version_is_passed_over(tmp_path):
    (file := tmp_path / "rig.json").write_text('{"later": {}, "latencies_ms": {"left_wrist": 62}}')
    assert CalibrationStore(tmp_path).latency_ms("left_wrist", "XCA28Z0023m") == 62
    file.write_text('{"latency_ms": {"left_wrist": 62}}')
    with pytest.raises(InvalidInputError, match="latency_ms: unknown key"):
        CalibrationStore(tmp_path)
