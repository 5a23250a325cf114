"""From a prepared take to members of a dataset, with all that the dataset tells of them."""

import hashlib
import math

from umi_daemon.export.dataset.contents import Member
from umi_daemon.export.dataset.manifest import Anchor, Camera, Entry, Facts, Json, Setup
from umi_daemon.export.plan.lenses import Lens, lens_of
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.sources import EpisodeFile, PreparedEpisode, PreparedTake, PreparedVideo
from umi_daemon.export.video.camera_job import EXPORTER_VERSION, video_specs
from umi_daemon.model.base import Model
from umi_daemon.model.episode import Flag
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.slots import TACTILE_SLOTS

# What a sidecar holds that no dataset shows.
NOT_EXPORTED: Json = {"copies": [], "archived": None, "used_s": None, "note": ""}


def members(take: PreparedTake, options: ExportOptions) -> list[Member]:
    """One for each of its stretches and segments."""
    source, found = take.plan.source, []
    flags = source.flags_for(options)
    flags += [flag for flag in take.flags if flag not in flags]
    cameras, revised = _cameras(source, options), revision(source, options)
    for episode in take.episodes:
        setup = Setup(
            device=_device(source),
            export=_export(episode, cameras),
            extrinsics=_extrinsics(episode),
            cameras=cameras,
        )
        entry = Entry(
            episode_id=source.header.id,
            exporter=EXPORTER_VERSION,
            revision=revised,
            instruction=episode.piece.instruction,
            facts=_facts(episode, flags),
            setup=_digest(setup),
            videos={slot: video.made for slot, video in episode.videos.items()},
        )
        found.append(Member(entry, setup, take.plan.usage, episode.features, episode))
    return found


def revision(source: EpisodeFile, options: ExportOptions) -> str:
    """A recording never changes, but its sidecar can, and the calibration found for it since."""
    edits = source.sidecar.model_copy(update=NOT_EXPORTED)
    specs = video_specs(source.header, options)
    return _digest(edits, *specs.values(), *_cameras(source, options).values())


def _digest(*values: Model) -> str:
    """Without defaults, so that a field which a later version adds changes nothing."""
    text = "".join(value.model_dump_json(exclude_defaults=True) for value in values)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _cameras(source: EpisodeFile, options: ExportOptions) -> dict[str, Camera]:
    cameras = {}
    for slot, spec in video_specs(source.header, options).items():
        record = source.header.rig.cameras.get(slot, CameraRecord())
        lens = lens_of(slot, record, options) if spec.fisheye else None
        cameras[slot] = Camera(serial=record.serial, latency=source.latencies[slot], lens=lens)
    return cameras


def _facts(episode: PreparedEpisode, flags: list[Flag]) -> Facts:
    header, piece, anchor = episode.header, episode.piece, episode.anchor
    sidecar = piece.source.sidecar
    return Facts(
        project=header.project_name,
        task=header.task_name,
        number=header.number,
        segment=piece.segment,
        stretch=piece.stretch,
        span_s=episode.span_s,
        rows=None if piece.rows is None else (piece.rows.start, piece.rows.stop),
        operator=header.operator,
        trial=header.trial,
        score=piece.source.result.score if sidecar.score is None else sidecar.score,
        review=sidecar.review,
        flags=flags,
        camera_fps=episode.camera_fps,
        subtasks=episode.subtasks,
        world_anchor=None
        if anchor is None
        else Anchor(position=anchor.position, yaw_deg=math.degrees(anchor.heading_rad)),
    )


def _device(source: EpisodeFile) -> Json:
    """As recorded, but with the latencies that the rows were aligned with."""
    header = source.header
    told_otherwise = {
        "grippers": {"__all__": {"tcp_offset"}},
        "cameras": {"__all__": {"latency_measured"}},
    }
    rig = header.rig.model_dump(mode="json", exclude=told_otherwise)
    for slot, latency in source.latencies.items():
        used = {"latency_ms": latency.ms, "latency_source": latency.source.value}
        rig["cameras"][slot] = rig["cameras"].get(slot, {}) | used
    return {"device_id": header.device_id, "software_version": header.software_version, **rig}


def _export(episode: PreparedEpisode, cameras: dict[str, Camera]) -> Json:
    records = episode.header.rig.cameras
    return {
        slot: _video(slot, video, records.get(slot, CameraRecord()), cameras[slot].lens)
        for slot, video in episode.videos.items()
    }


def _video(slot: str, video: PreparedVideo, record: CameraRecord, lens: Lens | None) -> Json:
    spec = video.spec
    facts: Json = {"encoder": video.made.encoder, "quality": spec.quality}
    if lens:
        facts["fisheye"] = lens.fisheye.model_dump(mode="json")
        facts["fisheye_source"] = lens.source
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
