"""A dataset in joint space at a destination has one placement, for as long as it lasts."""

import json

from tests.support.daemon import save_episode
from tests.support.episodes import MEASURED
from tests.support.joint_space import NO_CAMERA, UR5E
from tests.upload.test_following import change, codes, export_of, recordings, there
from umi_daemon.upload import work
from umi_daemon.upload.location import location_name

UNPLACED = NO_CAMERA | {"robot": "ur5e", "hands": "right"}
PLACED = UR5E | UNPLACED


def save(pack, seconds=1.1):
    return save_episode(pack, seconds=seconds, cameras=MEASURED)


def robot_there(pack, location):
    return json.loads(there(pack, location)[0]["meta/robot.json"])


async def test_the_first_upload_places_the_arm_for_all_batches_and_later_ones_keep_it(
    pack, monkeypatch
):
    monkeypatch.setattr(work, "_batches", lambda takes, order: ([take] for take in takes))
    first, _ = save(pack), save(pack, 1.6)

    job = await pack.upload(**PLACED)

    [location] = job.locations
    assert (job.error, job.robot) == (None, "UR5e")
    assert location.endswith("-lerobot-v3-ur5e-joints")
    assert there(pack, location)[0] == export_of(pack, recordings(pack), **PLACED)
    robot = robot_there(pack, location)
    assert robot["placement"]["takes"] == 2

    save(pack, 1.3)
    change(pack, first, trim={"start_s": 0.2, "end_s": 1.0}, instruction="Unstack them")
    job = await pack.upload(**UNPLACED)
    assert (job.changes.added, job.changes.updated, "placement_kept" in codes(job)) == (1, 1, True)
    assert robot_there(pack, location) == robot

    change(pack, first, verdict="fail")
    job = await pack.upload(**PLACED | {"base": {"right": [0, 0, 0, 1, 0, 0, 0]}})
    assert job.error.code == "cannot_append" and "the right arm's base" in job.error.message
    assert job.changes.removed == 1 and robot_there(pack, location) == robot


async def test_an_emptied_dataset_keeps_the_placement_of_its_only_copies(pack):
    only = save(pack)
    [location] = (await pack.upload(**PLACED)).locations
    robot = robot_there(pack, location)
    await pack.archive(episodes=[only.id], confirmed=True)
    change(pack, only, verdict="fail")
    await pack.upload(**UNPLACED)
    assert there(pack, location)[0] == {}

    save(pack, 1.4)
    assert (await pack.upload(**UNPLACED)).changes.added == 1
    change(pack, only, verdict=None)
    assert (await pack.upload(**UNPLACED)).changes.added == 1

    assert robot_there(pack, location) == robot and there(pack, location)[1] == []


def test_the_longest_kind_leaves_a_name_that_a_hub_takes():
    name = location_name("d" * 64, "task", "n" * 200, f"lerobot-v2.1-{'a' * 12}-joints")
    assert len(name) == 64 and name.startswith("nnn")
