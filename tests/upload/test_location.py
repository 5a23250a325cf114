import re

import pytest

from umi_daemon.upload.location import find_cursor


def test_tasks_backpacks_and_formats_each_have_their_own_location(tmp_path):
    owners = [("a", "t1", "raw"), ("b", "t1", "raw"), ("a", "t2", "raw"), ("a", "t1", "mcap")]
    assert len({find_cursor(tmp_path, device, task, "Fold", f) for device, task, f in owners}) == 4


def test_a_renamed_task_keeps_its_location(tmp_path):
    first = find_cursor(tmp_path, "pack-1", "t1", "Fold towels", "raw")
    first.mkdir()
    assert first.name.startswith("fold-towels-pack-1-")
    assert find_cursor(tmp_path, "pack-1", "t1", "Stack cups", "raw") == first


@pytest.mark.parametrize("name", ["叠毛巾", "../../a b\n", "3 cups " * 28, "--"])
@pytest.mark.parametrize("device", ["7", "Back_pack." * 6])
def test_any_name_makes_a_repository_name(tmp_path, name, device):
    location = find_cursor(tmp_path, device, "t1", name, "lerobot-v2.1").name
    assert re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9.]+)+", location) and len(location) <= 64
