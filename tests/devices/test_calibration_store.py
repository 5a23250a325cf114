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
    with pytest.raises(InvalidInputError, match=f"rig.json: tcp_offsets: the left .*{cause}"):
        load(tmp_path, tcp_offsets={"left": offset})
