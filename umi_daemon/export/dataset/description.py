"""A dataset's description: all that a robot needs to see and move as the grippers did.

`umi_daemon.deploy` reads it. Its words are for whoever does without that module.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from umi_daemon.deploy.description import (
    CAMERA_PART,
    COMMON_PART,
    ENCODER_OPTIONS,
    VERSION,
    Json,
)
from umi_daemon.deploy.forms.form import Form, video_key
from umi_daemon.deploy.forms.joints import JointForm
from umi_daemon.deploy.forms.umi import UmiForm
from umi_daemon.export.align.handheld import as_matrix
from umi_daemon.export.align.table import ACTION
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.manifest import Setup
from umi_daemon.export.plan.cameras import VideoSpec
from umi_daemon.export.plan.plan import RowChoices
from umi_daemon.export.video.camera_job import EXPORTER_VERSION
from umi_daemon.model.calibration import gripper_geometry
from umi_daemon.model.slots import TACTILE_SLOTS, WRIST_SLOTS

TCP_ORIGIN = "Midway between the tips of the closed fingers. It does not move with the opening."
TIMING = (
    "A row's pictures, poses and jaws are of one instant. Each camera's latency was subtracted "
    "from its times, and its nearest frame taken. Poses and jaws were interpolated."
)
WIDTH = (
    "width = 2 (finger_length sin q + hinge_offset (1 - cos q)), where q is in proportion to the "
    "opening, and gives the gripper's open_width at an opening of 1"
)
LENS_MODEL = "OpenCV's fisheye model, in pixels of source_size"
RECTIFYING = {
    "tactile": "Rectify to the recipe's output_size. Its grid has the source pixel [x, y] of each "
    "node, row by row. The nodes are evenly spaced from the centre of the first output pixel to "
    "that of the last. Between them lies a homography if the grid is 2 x 2, and otherwise a "
    "natural cubic spline along each axis. Sample bilinearly, with black outside the source.",
    "fisheye": "Undistort with the lens, to a pinhole picture of the same size, focal length and "
    "centre. Sample bicubically, with black outside the source.",
}
AREA_RESIZING = "Resize to size, whatever its shape, by averaging areas (cv2.INTER_AREA)."
MAP_RESIZING = (
    "Resize to size, whatever its shape: resize the map, and not the picture, bilinearly to the "
    "largest whole multiple of size that fits along each axis, or to size. Sample once, and then "
    "average areas."
)


def is_described(contents: Contents) -> bool:
    """Not if an earlier exporter made its takes, as that did not note enough."""
    return all(episode.entry.exporter == EXPORTER_VERSION for episode in contents.episodes)


def description_of(contents: Contents) -> Json | None:
    if not is_described(contents):
        return None
    layout, form = contents.layout, contents.form
    setups = list({each.entry.setup: each.setup for each in contents.episodes}.values())
    keys = {slot: video_key(slot) for slot in layout.cameras}
    if isinstance(form, UmiForm):
        keys = {slot: key for key, slot in form.cameras(layout.cameras).items()}
    cameras = {
        slot: {"key": keys[slot], **_camera(slot, spec, layout.handheld)}
        | {"units": _units(slot, setups)}
        for slot, spec in setups[0].videos.items()
    }
    return {
        "version": VERSION,
        "trainer": layout.rows.trainer,
        "fps": layout.fps,
        "timing": TIMING,
        "hands": layout.rows.hands,
        **(_handheld(contents, form, setups) if form else {"rows": None}),
        "values": {key: [v._asdict() for v in values] for key, values in contents.values.items()},
        "cameras": cameras,
    }


def embed(description: Json, features: Json) -> None:
    """Copies it into the features of `meta/info.json`, the one place that lerobot's tools keep.

    A merge refuses features that differ. Only a camera's encoder options may, and are then dropped.
    An encoder ignores those that it does not know. So each part lies apart from what may differ:

    - What backpacks share is in the first camera's options, where another version's wording cannot
      bar a merge.
    - Each other camera has its own calibrations, and the second also those of the first.
    - A trainer's `action` has the few facts in which merged datasets must agree. The full export's
      has none, so that it still merges with datasets that have no description.
    - So has `action` in joint space, where those facts include the arms and their bases.
    """
    cameras = description["cameras"]
    common = _without(description, "grippers")
    common["cameras"] = {slot: _without(camera, "units") for slot, camera in cameras.items()}
    if description["trainer"] or "arms" in (description["rows"] or ()):
        features[ACTION][COMMON_PART] = _essentials(description)
    elif grippers := description.get("grippers"):  # its rows have openings, which depend on these
        common["grippers"] = [_without(gripper, "serial") for gripper in grippers]
    keys = [camera["key"] for camera in cameras.values()]
    parts: dict[str, Json] = {key: {COMMON_PART: common} for key in keys[:1]}
    for index, (slot, camera) in enumerate(cameras.items()):
        # Latencies are estimated anew for each dataset, and no robot needs them.
        units = [_without(unit, "latency_ms", "latency_sources") for unit in camera["units"]]
        holder = keys[index or min(1, len(keys) - 1)]
        parts.setdefault(holder, {}).setdefault(CAMERA_PART, {})[slot] = units
    for key, part in parts.items():
        features[key]["info"][ENCODER_OPTIONS] = {n: json.dumps(each) for n, each in part.items()}


def _essentials(description: Json) -> Json:
    """All that `deploy` needs for a trainer's dataset, but calibrations. It has no sentence."""
    rows = description["rows"]
    steps = ("key", "source_size", "rectification", "quarter_turns", "crop", "size")
    return _only(description, "version", "trainer", "fps", "hands") | {
        "rows": rows and _only(rows, "form", "head", "mirrored", "joints", "arms"),
        "cameras": {slot: _only(each, *steps) for slot, each in description["cameras"].items()},
    }


def _handheld(contents: Contents, form: Form, setups: list[Setup]) -> Json:
    rows = contents.layout.rows
    grippers = (
        {"hand": side, **gripper.model_dump()}
        for setup in setups
        for side, gripper in setup.grippers.items()
    )
    return {
        "rows": {
            "form": rows.form_name,
            "head": form.head,
            "mirrored": form.mirrored,
            "frame": form.frame,
            "smooth_ms": rows.smooth_ms,
            **_in_joint_space(rows, form),
        },
        "policy": form.policy,
        "tcp": {"origin": TCP_ORIGIN, "axes": {hand: form.axes(hand) for hand in form.hands}},
        "jaws": {**gripper_geometry().model_dump(exclude={"wrist_camera"}), "formula": WIDTH},
        "grippers": _distinct(grippers),
    }


def _in_joint_space(rows: RowChoices, form: Form) -> Json:
    if not (rows.robot and rows.placement and isinstance(form, JointForm)):
        return {}
    arms = {
        side: {"robot": rows.robot.name, "base": stand.base, "tool": rows.robot.arms[side].tool}
        for side, stand in rows.placement.stands.items()
    }
    return {"joints": form.joints, "arms": arms}


def _camera(slot: str, spec: VideoSpec, handheld: bool) -> Json:
    return {
        "place": _place(slot) if handheld else None,
        "source_size": spec.source_size,
        "rectification": spec.rectification,
        "quarter_turns": spec.orientation.quarter_turns,
        "crop": spec.crop,
        "size": spec.size,
        "steps": list(_steps(spec)),
    }


def _place(slot: str) -> Json:
    """The maker publishes no pose for a camera that is not the wrist's."""
    if slot in WRIST_SLOTS.values():
        return {
            "on": f"the {slot.split('_')[0]} gripper, behind and above the fingers",
            "pose": as_matrix(gripper_geometry().wrist_camera).round(6).tolist(),
            "pose_is": "The camera (X right, Y down, Z along its view), as a matrix in a TCP frame "
            "with X forward, Y left and Z up. It is from the maker's model, and was not measured.",
        }
    if slot in TACTILE_SLOTS:
        hand, _, finger = slot.split("_")
        return {"on": f"the {hand} gripper, inside its {finger} finger, facing the gel"}
    return {"on": "the operator's headset"}


def _steps(spec: VideoSpec) -> Iterator[str]:
    yield "Decode the camera's picture, of source_size, to RGB."
    if spec.rectification:
        yield RECTIFYING[spec.rectification]
    if spec.orientation.quarter_turns:
        yield "Turn it anticlockwise by quarter_turns."
    if spec.crop:
        yield "Keep the part that crop gives as x, y, width and height."
    else:
        yield "Cut off an odd last row or column."
    if spec.size != spec.whole_size:
        yield MAP_RESIZING if spec.rectification else AREA_RESIZING


def _units(slot: str, setups: list[Setup]) -> list[Json]:
    """Each camera that has been in the slot, once for each calibration that it had."""
    alike: dict[str, list[Setup]] = {}
    for setup in setups:
        unit: Json = {"serial": setup.cameras[slot].serial}
        if (spec := setup.videos[slot]).source_size != setups[0].videos[slot].source_size:
            unit |= {"source_size": spec.source_size, "crop": spec.crop}  # resized to the same
        if recipe := setup.videos[slot].recipe:
            unit["recipe"] = recipe.model_dump()
        if lens := setup.lenses.get(slot):
            unit |= {"lens": lens.fisheye.model_dump(), "lens_source": lens.source}
            unit["lens_model"] = LENS_MODEL
        alike.setdefault(json.dumps(unit), []).append(setup)
    units = []
    for text, same in sorted(alike.items()):
        latencies = [setup.cameras[slot].latency for setup in same]
        known_ms = [latency.ms for latency in latencies if latency.ms is not None]
        timing = {
            "latency_ms": {"least": min(known_ms), "most": max(known_ms)} if known_ms else None,
            "latency_sources": sorted({latency.source for latency in latencies}),
        }
        units.append(json.loads(text) | timing)
    return units


def _distinct(values: Iterable[Json]) -> list[Any]:
    return [json.loads(text) for text in sorted(set(map(json.dumps, values)))]


def _without(value: Json, *keys: str) -> Json:
    return {key: each for key, each in value.items() if key not in keys}


def _only(value: Json, *keys: str) -> Json:
    return {key: each for key, each in value.items() if key in keys}
