"""What GR00T needs beside LeRobot v2.1: its modalities, and the statistics of relative actions."""

import numpy as np

from umi_daemon.deploy.forms.groot import INSTRUCTION, GrootForm
from umi_daemon.deploy.poses import as_rows, from_rows, inverse
from umi_daemon.export.align.table import ACTION, STATE, Feature, Floats, Ints, column
from umi_daemon.export.dataset.contents import Contents, video_key
from umi_daemon.export.dataset.rendering import render
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.dataset.statistics import feature_stats, floored
from umi_daemon.export.plan.trainers import TRAINERS
from umi_daemon.model.settings import Trainer

CONFIG = "modality_config.py"
HORIZON = TRAINERS[Trainer.GROOT].horizon_rows
STAT_NAMES = ("min", "max", "mean", "std", "q01", "q99")
MOST_CHUNKS = 50_000  # that the relative statistics are made of, picked evenly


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
    staging.write_json("meta/relative_stats.json", _relative_stats(contents, form))
    values = {"groups": list(groups), "slots": slots, "instruction": INSTRUCTION}
    render(staging, CONFIG, "modality_config.py.jinja", horizon=HORIZON, **values)


def command(folder: str) -> list[str]:
    """To be run in GR00T's repository."""
    return [
        *("python", "gr00t/experiment/launch_finetune.py"),
        *("--base-model-path", "nvidia/GR00T-N1.7-3B", "--embodiment-tag", "NEW_EMBODIMENT"),
        *("--dataset-path", folder, "--modality-config-path", f"{folder}/{CONFIG}"),
        *("--num-gpus", "1", "--output-dir", "outputs/umi"),
    ]


def _relative_stats(contents: Contents, form: GrootForm) -> dict[str, dict[str, list[object]]]:
    """For each step of a chunk. GR00T would make them with no floor, or in some versions fail."""
    states, actions = (
        np.concatenate([column(episode.features, key) for episode in contents.episodes])
        for key in (STATE, ACTION)
    )
    starts, noise = _chunk_starts(contents), contents.noise[ACTION]
    return {
        name: _chunk_stats(states[:, part], actions[:, part], starts, noise[part])
        for name, part in form.groups.items()
        if name.endswith("_eef")
    }


def _chunk_starts(contents: Contents) -> Ints:
    episodes = zip(contents.episodes, contents.places, strict=True)
    starts = np.concatenate([p.first_row + np.arange(e.length - HORIZON + 1) for e, p in episodes])
    return starts[:: len(starts) // MOST_CHUNKS + 1]


def _chunk_stats(
    states: Floats, actions: Floats, starts: Ints, noise: Floats
) -> dict[str, list[object]]:
    back = inverse(from_rows(states[starts]))
    steps = [
        floored(feature_stats([Feature(ACTION, as_rows(back @ from_rows(actions[rows])))]), noise)
        for rows in starts + np.arange(HORIZON)[:, None]
    ]
    return {name: [step[name].tolist() for step in steps] for name in STAT_NAMES}
