"""Whatever happens between uploads, and whatever they remember, the copies end up as fresh ones."""

import shutil
from contextlib import suppress
from random import Random

import pytest

from tests.support.backpack import RAW, save_small
from tests.upload.test_following import change, cut_off, follows
from umi_daemon.export import memo
from umi_daemon.model.errors import UmiError
from umi_daemon.upload import raw_copies
from umi_daemon.upload.kinds.folder import Folder

EDITS = {
    "verdict": ["pass", "fail"],
    "score": [None, 0.5, 1],
    "instruction": [None, "叠好"],
    "subtask_names": [[], ["reach"]],
    "tags": [[], ["wet"]],
    "trim": [None, {"start_s": 0.05, "end_s": 1.08}],
    "marks": [None, [{"time_s": 0.4, "name": "lift", "succeeded": True}]],
}
FORMATS = ("lerobot-v3", "lerobot-v2.1", "mcap")


async def record(pack, episode, random):
    save_small(pack, seconds=random.choice([1.1, 1.2, 1.3]), marks=[0.2])


async def edit(pack, episode, random):
    change(pack, episode, **{key: random.choice(EDITS[key]) for key in random.sample([*EDITS], 2)})


async def undo(pack, episode, random):
    pack.curation.undo(episode.id)


async def delete(pack, episode, random):
    pack.episodes.delete(episode.id)


async def put_back(pack, episode, random):
    for item in pack.trash.list().items[:1]:
        pack.trash.restore(item.id)


async def lose_a_raw_copy(pack, episode, random):
    for file in pack.remote.glob(f"*-raw/episode_{episode.number:06}.*"):
        file.unlink()


async def damage_what_is_remembered(pack, episode, random):
    kept = sorted([*pack.root.glob("prepared/memo-*/*"), *pack.root.glob("uploads/**/*.proofs")])
    for file in random.sample(kept, len(kept) // 2):
        file.write_bytes(random.randbytes(100))


DEEDS = (
    record,
    edit,
    edit,
    edit,
    undo,
    delete,
    put_back,
    lose_a_raw_copy,
    damage_what_is_remembered,
)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2))])
async def test_an_upload_after_any_changes_equals_a_fresh_export(pack, monkeypatch, seed):
    monkeypatch.setattr(memo, "WORTH_KEEPING", 1)
    monkeypatch.setattr(raw_copies, "WORTH_LISTING", 1)
    random, format = Random(seed), FORMATS[seed % len(FORMATS)]
    for _ in range(3):
        await record(pack, None, random)
    for turn in range(6):
        for deed in random.choices(DEEDS, k=3):
            _, *others = pack.episodes.all(
                pack.task.id
            )  # the first keeps the dataset from emptying
            with suppress(UmiError):  # as when there is nothing to undo
                await (
                    deed(pack, random.choice(others), random)
                    if others
                    else record(pack, None, random)
                )
            if random.random() < 0.2:
                await cut_off(pack, random.randrange(20), raw=True, format=format)
        await follows(pack, raw=True, format=format)
        # No memo is of this folder yet, so its export is fresh in every way.
        copies = shutil.copytree(*pack.remote.glob("*-raw"), pack.root.parent / f"raw-{turn}")
        await follows(pack, copies, format=format)


async def test_archiving_believes_no_listing(pack, monkeypatch):
    """FTP's may give times only to the minute, so a file can change and look the same."""
    monkeypatch.setattr(raw_copies, "WORTH_LISTING", 1)
    content = pack.content(episode := save_small(pack))
    (location,) = (await pack.upload(**RAW)).locations
    names = [file.name for file in (pack.remote / location).iterdir()]
    monkeypatch.setattr(Folder, "listing", lambda *_: dict.fromkeys(names, "unchanged"))
    await pack.upload(**RAW)
    for file in pack.remote.glob("*/*.mcap*"):
        file.write_bytes(bytes(file.stat().st_size))
    assert (await pack.upload(archive=True, **RAW)).error is None
    assert (pack.states(), await pack.restored(episode)) == (["archived"], content)
