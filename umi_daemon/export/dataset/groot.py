"""What GR00T needs beside LeRobot v2.1: its modalities, and statistics that it will keep.

GR00T takes both files of statistics for its cache, and would make them again with no floor. Since
June 2026 it keeps an entry only if the file has a hash of what the entry is for. It also saves the
files whenever it starts, so they are written to the byte as it would write them.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from itertools import groupby

import numpy as np

from umi_daemon.deploy.forms.form import video_key
from umi_daemon.deploy.forms.groot import INSTRUCTION, SUBTASK, GrootForm
from umi_daemon.deploy.poses import as_rows, from_rows, inverse
from umi_daemon.export.align.table import ACTION, STATE, Bools, Feature, Floats, column
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.rendering import render
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.dataset.statistics import feature_stats, floored
from umi_daemon.export.plan.trainers import TRAINERS
from umi_daemon.model.settings import Trainer

CONFIG = "modality_config.py"
STATS, RELATIVE_STATS = "meta/stats.json", "meta/relative_stats.json"
HASHES = "__fingerprints__"
HORIZON = TRAINERS[Trainer.GROOT].horizon_rows
HORIZON_LINE = re.compile(r"^HORIZON *= *([1-9][0-9]?)\s*(?:#.*)?$", re.MULTILINE)
STAT_NAMES = ("min", "max", "mean", "std", "q01", "q99")
MOST_CHUNKS = 10_000  # picked evenly, for those relative statistics that are not extremes
ROWS_AT_ONCE = 10_000


def write(contents: Contents, staging: Staging) -> None:
    form, slots = contents.form, list(contents.layout.cameras)
    assert isinstance(form, GrootForm)
    groups = {name: {"start": part.start, "end": part.stop} for name, part in form.groups.items()}
    modalities = {
        "state": groups,
        "action": groups,
        "video": {slot: {"original_key": video_key(slot)} for slot in slots},
        "annotation": {INSTRUCTION.removeprefix("annotation."): {"original_key": "task_index"}},
    }
    staging.write_json("meta/modality.json", modalities)
    horizon = _horizon(contents, staging)
    files = {STATS: _stats(contents), RELATIVE_STATS: _relative_stats(contents, form, horizon)}
    for name, stats in files.items():
        staging.path(name).write_text(json.dumps(stats, indent=4, allow_nan=False), "ascii")
    values = {"groups": list(groups), "slots": slots, "language": INSTRUCTION, "subtask": SUBTASK}
    joints = bool(contents.layout.rows.robot)
    render(staging, CONFIG, "modality_config.py.jinja", horizon=HORIZON, joints=joints, **values)


def command(folder: str) -> list[str]:
    """To be run in GR00T's repository."""
    return [
        *("python", "gr00t/experiment/launch_finetune.py"),
        *("--base-model-path", "nvidia/GR00T-N1.7-3B", "--embodiment-tag", "NEW_EMBODIMENT"),
        *("--dataset-path", folder, "--modality-config-path", f"{folder}/{CONFIG}"),
        *("--num-gpus", "1", "--output-dir", "outputs/umi"),
    ]


def _horizon(contents: Contents, staging: Staging) -> int:
    """The user's own, if they have set one in the configuration that some episode can fill."""
    if CONFIG not in staging.edited:
        return HORIZON
    typed = HORIZON_LINE.findall((staging.out / CONFIG).read_text("utf-8", "replace"))
    longest = max(episode.length for episode in contents.episodes)
    return int(typed[-1]) if typed and int(typed[-1]) <= longest else HORIZON


def _stats(contents: Contents) -> dict[str, object]:
    """Of the features that are floats, since GR00T removes the others."""
    published = contents.as_published(contents.stats)
    stats: dict[str, object] = {}
    hashes = {}
    for feature in contents.table(0):
        if feature.values.dtype.kind == "f":
            key, shape = feature.key, [len(published[feature.key]["mean"])]
            stats[key] = {name: published[key][name].tolist() for name in STAT_NAMES}
            hashes[key] = _hash(feature=key, dtype=feature.values.dtype.name, shape=shape)
    return stats | {HASHES: hashes}


def _relative_stats(contents: Contents, form: GrootForm, horizon: int) -> dict[str, object]:
    poses = {name: part for name, part in form.groups.items() if name.endswith("_eef")}
    hashes = {
        name: _hash(
            embodiment_tag="new_embodiment",
            action_key=name,
            action_delta_indices=list(range(horizon)),
            state_delta_indices=[0],
            rep="RELATIVE",
            type="EEF",
            format="XYZ_ROT6D",
            state_key=None,
        )
        for name in poses
    }
    # Earlier versions take every entry for a group, and fail on one that has no statistics.
    as_a_group = {name: [0.0] for name in STAT_NAMES}
    stats = {name: _chunk_stats(contents, part, horizon) for name, part in poses.items()}
    return {**stats, HASHES: {**hashes, **as_a_group}}


def _chunk_stats(contents: Contents, part: slice, horizon: int) -> Mapping[str, object]:
    """For each step of a chunk. GR00T clips to `min` and `max`, so those are of every chunk."""
    picked: list[list[Feature]] = [[] for _ in range(horizon)]
    noise = contents.noise[ACTION][part]
    low, high = np.full((horizon, len(noise)), np.inf), np.full((horizon, len(noise)), -np.inf)
    for step, moves, is_picked in _moves(contents, part, horizon):
        picked[step].append(Feature(ACTION, moves[is_picked]))
        low[step] = np.minimum(low[step], moves.min(axis=0))
        high[step] = np.maximum(high[step], moves.max(axis=0))
    steps = [
        floored(feature_stats(each) | {"min": low[step], "max": high[step]}, noise)
        for step, each in enumerate(picked)
    ]
    return {name: [stats[name].tolist() for stats in steps] for name in STAT_NAMES}


def _moves(contents: Contents, part: slice, horizon: int) -> Iterator[tuple[int, Floats, Bools]]:
    """For a few episodes at a time, each step of every chunk, seen from the chunk's state."""
    stride = contents.frames // MOST_CHUNKS + 1
    for _, places in groupby(contents.places, lambda place: place.first_row // ROWS_AT_ONCE):
        episodes = [contents.episodes[place.index] for place in places]
        states, actions = (
            from_rows(np.concatenate([column(each.features, key)[:, part] for each in episodes]))
            for key in (STATE, ACTION)
        )
        lengths = [episode.length for episode in episodes]
        rows = np.concatenate([np.arange(length) for length in lengths])  # each in its episode
        starts = np.flatnonzero(rows + horizon <= np.repeat(lengths, lengths))
        back, is_picked = inverse(states[starts]), rows[starts] % stride == 0
        for step in range(horizon if len(starts) else 0):
            yield step, as_rows(back @ actions[starts + step]), is_picked


def _hash(**facts: object) -> str:
    text = json.dumps(facts, sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
