"""From a prepared episode to a member of a dataset, with all that the dataset tells of it."""

import hashlib
import math
from dataclasses import replace

import numpy as np

from umi_daemon.export.camera_job import video_specs
from umi_daemon.export.contents import Member
from umi_daemon.export.episodes import Piece, PreparedEpisode, PreparedVideo
from umi_daemon.export.ledger import Anchor, Entry, Facts, Json, Setup
from umi_daemon.export.options import ExportOptions
from umi_daemon.export.table import VALID, Feature
from umi_daemon.model.base import Model
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.rig import TACTILE_SLOTS
from umi_daemon.model.rig_record import CameraRecord


def member(episode: PreparedEpisode, options: ExportOptions) -> Member:
    features, flags = _zero_filled(episode.features)
    setup = Setup(device=_device(episode), export=_export(episode), extrinsics=_extrinsics(episode))
    entry = Entry(
        episode_id=episode.header.id,
        revision=revision(episode.piece, options),
        instruction=episode.piece.instruction,
        facts=_facts(episode, flags),
        setup=_digest(setup),
        videos={slot: video.made for slot, video in episode.videos.items()},
    )
    return Member(entry, setup, features, episode)


def revision(piece: Piece, options: ExportOptions) -> str:
    """A recording never changes, but its sidecar can, and the recipes supplied for it."""
    edits = piece.source.sidecar.model_copy(update={"copies": [], "archived": None})
    return _digest(edits, *video_specs(piece.source.header, options).values())


def _digest(*values: Model) -> str:
    """Without defaults, so that a field which a later version adds changes nothing."""
    text = "".join(value.model_dump_json(exclude_defaults=True) for value in values)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _zero_filled(features: list[Feature]) -> tuple[list[Feature], list[Flag]]:
    """One NaN would spoil every statistic. Its row stays, and is not valid."""
    flags, sound = [], np.ones(len(features[0].values), bool)
    for feature in features:
        finite = np.isfinite(feature.values).reshape(len(sound), -1).all(axis=1)
        sound &= finite
        if not finite.all():
            detail = f"{feature.key} has zeros for invalid numbers in {(~finite).sum()} rows"
            flags.append(Flag(code=FlagCode.NON_FINITE_VALUE, detail=detail, stream=feature.key))
    if not flags:
        return features, []
    return [
        replace(feature, values=np.logical_and(feature.values, sound))
        if feature.key == VALID
        else replace(feature, values=np.nan_to_num(feature.values, posinf=0, neginf=0))
        for feature in features
    ], flags


def _facts(episode: PreparedEpisode, flags: list[Flag]) -> Facts:
    header, piece, anchor = episode.header, episode.piece, episode.anchor
    sidecar = piece.source.sidecar
    return Facts(
        project=header.project_name,
        task=header.task_name,
        number=header.number,
        segment=piece.segment,
        rows=None if piece.rows is None else (piece.rows.start, piece.rows.stop),
        operator=header.operator,
        trial=header.trial,
        score=piece.source.result.score if sidecar.score is None else sidecar.score,
        review=sidecar.review,
        flags=[*piece.source.flags, *flags],
        camera_fps=episode.camera_fps,
        subtasks=episode.subtasks,
        world_anchor=None
        if anchor is None
        else Anchor(position=anchor.position, yaw_deg=math.degrees(anchor.heading_rad)),
    )


def _device(episode: PreparedEpisode) -> Json:
    header = episode.header
    rig = header.rig.model_dump(mode="json", exclude={"grippers": {"__all__": {"tcp_offset"}}})
    return {"device_id": header.device_id, "software_version": header.software_version, **rig}


def _export(episode: PreparedEpisode) -> Json:
    cameras = episode.header.rig.cameras
    return {
        slot: _video(slot, video, cameras.get(slot, CameraRecord()))
        for slot, video in episode.videos.items()
    }


def _video(slot: str, video: PreparedVideo, record: CameraRecord) -> Json:
    spec = video.spec
    facts: Json = {"encoder": video.made.encoder, "quality": spec.quality}
    if spec.fisheye:
        facts["fisheye"] = spec.fisheye.model_dump(mode="json")
    if spec.recipe:
        facts["tactile"] = "recorded_recipe" if record.tactile_recipe else "supplied_recipe"
        facts["orientation"] = spec.orientation
        facts["recipe"] = spec.recipe.model_dump(mode="json")
    elif slot in TACTILE_SLOTS:
        facts["tactile"] = "raw"
    return facts


def _extrinsics(episode: PreparedEpisode) -> Json:
    """From each tracker to its TCP as calibrated, before any change of TCP convention."""
    return {
        side: {
            "tracker_serial": gripper.tracker_serial,
            "position": [*gripper.tcp_offset.position],
            "orientation_xyzw": [*gripper.tcp_offset.orientation],
        }
        for side, gripper in episode.header.rig.grippers.items()
    }
