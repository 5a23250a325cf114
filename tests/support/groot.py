"""Reads an export for GR00T as GR00T finds its way through one, without GR00T."""

import runpy
import sys
from types import SimpleNamespace as Names

import pytest

from tests.support.datasets import meta, rows

COLUMNS = {"state": "observation.state", "action": "action"}


def modality_config(dataset):
    """What the file registers, as a checkpoint stores it. Only GR00T N1.7's names are there."""
    registered = {}

    def register(config, embodiment_tag):
        registered[embodiment_tag] = config

    modules = {
        "gr00t.configs.data.embodiment_configs": Names(register_modality_config=register),
        "gr00t.data.embodiment_tags": Names(EmbodimentTag=Names(NEW_EMBODIMENT="new_embodiment")),
        "gr00t.data.types": Names(
            ActionConfig=dict,
            ModalityConfig=dict,
            ActionFormat=Names(DEFAULT="default", XYZ_ROT6D="xyz+rot6d"),
            ActionRepresentation=Names(RELATIVE="relative", ABSOLUTE="absolute"),
            ActionType=Names(EEF="eef", NON_EEF="non_eef"),
        ),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, module in modules.items():
            patch.setitem(sys.modules, name, module)
        runpy.run_path(str(dataset / "modality_config.py"))
    return registered["new_embodiment"]


def groups(dataset, modality):
    """The rows of "state" or "action", by group."""
    values = rows(dataset)[COLUMNS[modality]]
    return {name: values[:, part] for name, part in _parts(dataset, modality).items()}


def statistics(dataset):
    """By modality and group, as a checkpoint stores them."""
    stats = meta(dataset, "stats")
    return {"relative_action": meta(dataset, "relative_stats")} | {
        modality: {
            group: {name: values[part] for name, values in stats[key].items()}
            for group, part in _parts(dataset, modality).items()
        }
        for modality, key in COLUMNS.items()
    }


def _parts(dataset, modality):
    entries = meta(dataset, "modality")[modality]
    return {name: slice(entry["start"], entry["end"]) for name, entry in entries.items()}
