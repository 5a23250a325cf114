"""A dataset in joint space at a destination has one placement, for as long as it lasts."""

import json

from tests.support.backpack import ONE_CAMERA, RAW
from tests.support.daemon import save_episode
from tests.support.episodes import MEASURED
from tests.support.joint_space import NO_CAMERA, UR5E
from tests.support.target_arm import give_verdict
from tests.upload import test_following
from tests.upload.test_following import change, codes, export_of, follows, recordings, there
from umi_daemon.export.dataset import entries, outdated
from umi_daemon.upload import work
from umi_daemon.upload.location import location_name

LARGE = (".mp4", ".mcap")
UNPLACED = NO_CAMERA | {"robot": "ur5e", "hands": "right"}
PLACED = UR5E | UNPLACED

moved = test_following.moved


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


async def test_a_rebuild_keeps_the_placement_and_fetches_what_is_archived(pack, monkeypatch):
    archived, _ = save(pack), save(pack, 1.4)
    [location] = (await pack.upload(**PLACED)).locations
    before, robot = there(pack, location)[0], robot_there(pack, location)
    await pack.upload(**RAW)
    await pack.archive(episodes=[archived.id])
    for module in (entries, outdated):
        monkeypatch.setattr(module, "EXPORTER_VERSION", 99)
    monkeypatch.setattr(work, "BATCH_EPISODES", 1)

    job = await pack.upload(**UNPLACED)

    assert (job.error, job.changes.updated, "remote_rebuilt" in codes(job)) == (None, 2, True)
    after, rows = there(pack, location)[0], [name for name in before if name.startswith("data/")]
    assert robot_there(pack, location) == robot
    assert rows and [after[name] for name in rows] == [before[name] for name in rows]


async def test_a_new_verdict_relabels_an_upload_and_sends_no_rows_or_recording(pack, moved):
    take, options = save(pack), {"raw": True, **ONE_CAMERA}
    await pack.upload(**options)
    for verdict in (False, True):
        moved.clear()
        give_verdict(pack, take, follows=verdict)
        assert await follows(pack, **options) == (0, 1, 0)
        assert "episode_000000.json" in moved
        assert not [name for name in moved if name.startswith("data/") or name.endswith(LARGE)]


async def test_an_upload_without_flagged_takes_warns_of_new_ones_with_no_verdict(pack):
    give_verdict(pack, save(pack))
    save(pack)
    options = {"skip_suspect": True, **NO_CAMERA}
    notices = (await pack.upload(**options)).notices
    assert [each.message[-3:] for each in notices if each.code == "arm_not_checked"] == [": 1"]
    assert "arm_not_checked" not in codes(await pack.upload(**options))


async def test_an_archived_take_that_gives_no_rows_is_fetched_again_only_after_a_change(
    pack, moved
):
    take, too_narrow = save(pack, 1.4), PLACED | {"max_opening_mm": 5}
    await pack.upload(**RAW)
    await pack.archive()

    async def fetches(**options):
        moved.clear()
        job = await pack.upload(**options)
        assert job.error is None and "nothing_left" in codes(job)
        return "episode_000000.mcap" in moved

    assert [await fetches(**too_narrow), await fetches(**too_narrow)] == [True, False]
    change(pack, take, trim={"start_s": 0.1, "end_s": 1.3})
    assert [await fetches(**too_narrow), await fetches(**too_narrow)] == [True, False]
    assert (await pack.upload(**PLACED)).changes.added == 1


def test_the_longest_kind_leaves_a_name_that_a_hub_takes():
    name = location_name("d" * 64, "task", "n" * 200, f"lerobot-v2.1-{'a' * 12}-joints")
    assert len(name) == 64 and name.startswith("nnn")
