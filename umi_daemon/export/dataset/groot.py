"""What GR00T needs beside LeRobot v2.1: its modalities, and statistics that it will keep.

GR00T takes both files of statistics for its cache, and would make them again with no floor. Since
June 2026 it keeps an entry only if the file has a hash of what the entry is for. It also saves the
files whenever it starts, so they are written to the byte as it would write them.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from umi_daemon.deploy.forms.form import video_key
from umi_daemon.deploy.forms.groot import INSTRUCTION, SUBTASK, GrootForm
from umi_daemon.deploy.poses import as_rows, from_rows, inverse
from umi_daemon.export.align.table import ACTION, STATE, column
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.rendering import render
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.dataset.statistics import floored, merged_spread, spread_of, stats_of
from umi_daemon.export.dataset.tallies import Measure, Tally
from umi_daemon.export.plan.trainers import TRAINERS
from umi_daemon.model.settings import Trainer

CONFIG = "modality_config.py"
STATS, RELATIVE_STATS = "meta/stats.json", "meta/relative_stats.json"
HASHES = "__fingerprints__"
HORIZON = TRAINERS[Trainer.GROOT].horizon_rows
HORIZON_LINE = re.compile(r"^HORIZON *= *([1-9][0-9]?)\s*(?:#.*)?$", re.MULTILINE)
STAT_NAMES = ("min", "max", "mean", "std", "q01", "q99")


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
    """For each step of a chunk."""
    of_group = partial(_moves, contents, part, horizon)
    steps = contents.total(Measure(f"{horizon} moves of {part}", of_group, merged_spread))
    stats = [floored(stats_of(each), contents.noise[ACTION][part]) for each in steps.values()]
    return {name: [each[name].tolist() for each in stats] for name in STAT_NAMES}


def _moves(contents: Contents, part: slice, horizon: int, indices: range) -> Tally:
    """Each step of every chunk of these episodes, seen from the chunk's state."""
    table = contents.table_of(indices)
    states, actions = (from_rows(column(table, key)[:, part]) for key in (STATE, ACTION))
    lengths = [contents.episodes[index].length for index in indices]
    starts = np.flatnonzero(column(table, "frame_index") + horizon <= np.repeat(lengths, lengths))
    back, steps = inverse(states[starts]), range(horizon if len(starts) else 0)
    return {str(step): spread_of(as_rows(back @ actions[starts + step])) for step in steps}


def _hash(**facts: object) -> str:
    text = json.dumps(facts, sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
