import re

import pytest

from umi_daemon.upload.location import location_name


def test_tasks_backpacks_and_formats_each_have_their_own_location():
    owners = [("a", "t1", "raw"), ("b", "t1", "raw"), ("a", "t2", "raw"), ("a", "t1", "mcap")]
    assert len({location_name(device, task, "Fold", f) for device, task, f in owners}) == 4


def test_a_renamed_task_keeps_its_location():
    first = location_name("pack-1", "t1", "Fold towels", "raw")
    assert first.startswith("fold-towels-pack-1-")
    assert location_name("pack-1", "t1", "Stack cups", "raw", ["another-raw", first]) == first


@pytest.mark.parametrize("name", ["叠毛巾", "../../a b\n", "3 cups " * 28, "--"])
@pytest.mark.parametrize("device", ["7", "Back_pack." * 6])
def test_any_name_makes_a_repository_name(name, device):
    location = location_name(device, "t1", name, "lerobot-v2.1")
    assert re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9.]+)+", location) and len(location) <= 64
