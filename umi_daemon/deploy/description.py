"""Finds a dataset's description: in its own file, or else where lerobot's tools carry it over."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Union

from .pictures import Preprocessing

VERSION = 1
DESCRIPTION = "meta/umi_description.json"
# The keys of its parts among the features of `meta/info.json`.
COMMON_PART = "umi_description"
CAMERA_PART = "umi_calibration"
ENCODER_OPTIONS = "video.extra_options"

Json = dict[str, Any]
Calibration = Union[Mapping[str, Any], str, os.PathLike[str]]  # values, file or serial
NEEDED_KEYS = {"recipe": {"grid"}, "lens": {"fx", "fy", "cx", "cy", "k"}}
RECIPE_DEFAULTS = {"source_size": [640, 480], "output_size": [700, 400]}
RECTIFIED_WITH = {"tactile": "recipe", "fisheye": "lens"}


def read_description(path: Path) -> Json:
    """`path` is a dataset's folder, or the description itself."""
    if path.is_file():
        found = _read(path)
    elif (path / DESCRIPTION).is_file():
        found = _read(path / DESCRIPTION)
    elif (path / "meta/info.json").is_file():
        found = _read(path / "meta/info.json")
    else:
        raise FileNotFoundError(f"{path}: is neither a dataset's folder nor its {DESCRIPTION}")
    description = _from_features(found["features"]) if "features" in found else found
    if not {"version", "cameras"} <= description.keys():
        raise ValueError(
            f"{path}: has no description; give the {DESCRIPTION} of an export that it was made "
            "from, or of a new one"
        )
    if description["version"] != VERSION:
        raise ValueError(f"{path}: was described by a later umi-daemon; use that one's deploy")
    return description


def preprocessing(slot: str, camera: Json, chosen: Calibration | None) -> Preprocessing:
    rectifying: Json = {}
    if kind := RECTIFIED_WITH.get(camera["rectification"]):
        if chosen is None or (isinstance(chosen, str) and not chosen.lower().endswith(".json")):
            rectifying[kind] = _known(slot, camera, chosen)
        else:
            values = dict(chosen) if isinstance(chosen, Mapping) else _read(Path(chosen))
            rectifying[kind] = _fitting(slot, camera, values)
    (source_width, source_height), (width, height) = camera["source_size"], camera["size"]
    return Preprocessing(
        source_size=(source_width, source_height),
        size=(width, height),
        crop=camera["crop"],
        quarter_turns=camera["quarter_turns"],
        **rectifying,
    )


def _fitting(slot: str, camera: Json, values: Json) -> Json:
    """One for pictures of another size would rectify them wrongly, with no error."""
    kind, (width, height) = RECTIFIED_WITH[camera["rectification"]], camera["source_size"]
    if missing := NEEDED_KEYS[kind] - values.keys():
        raise ValueError(
            f"{slot}: needs a {kind}, and what is given lacks {', '.join(sorted(missing))}"
        )
    if kind == "recipe":
        values = RECIPE_DEFAULTS | values
        fits = list(values["source_size"]) == [width, height]
    else:
        fits = max(abs(values["cx"] / width - 0.5), abs(values["cy"] / height - 0.5)) <= 0.15
    if not fits:
        raise ValueError(
            f"{slot}: the {kind} that is given is not for pictures of {width}x{height}"
        )
    return values


def _known(slot: str, camera: Json, serial: str | None) -> Json:
    """Another sensor's calibration would shift every picture, so none is guessed."""
    kind, units = RECTIFIED_WITH[camera["rectification"]], camera.get("units", [])
    found: list[Json] = [
        unit[kind] for unit in units if not serial or serial.lower() == unit["serial"].lower()
    ]
    if found and found.count(found[0]) == len(found):
        return found[0]
    serials = ", ".join(dict.fromkeys(unit["serial"] for unit in units if unit["serial"]))
    raise ValueError(
        f"{slot}: the dataset does not tell which {kind} fits your camera. Give its {kind} as "
        f"calibrations={{{slot!r}: ...}}"
        + (f", or one of the serials {serials}" if serials else "")
    )


def _from_features(features: Mapping[str, Json]) -> Json:
    """A merge drops each part in which its datasets differ, and a camera may have been removed."""
    description: Json = features.get("action", {}).get(COMMON_PART, {})
    units: Json = {}
    for feature in features.values():
        options = (feature.get("info") or {}).get(ENCODER_OPTIONS) or {}
        description = json.loads(options.get(COMMON_PART, "{}")) or description
        units |= json.loads(options.get(CAMERA_PART, "{}"))
    if "cameras" in description:
        description["cameras"] = {
            slot: camera | {"units": units.get(slot, [])}
            for slot, camera in description["cameras"].items()
            if camera["key"] in features
        }
    return description


def _read(file: Path) -> Json:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{file}: cannot be read as JSON ({error})") from None
