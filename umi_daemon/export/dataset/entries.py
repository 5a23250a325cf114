"""What a dataset tells of its episodes."""

import hashlib
import math
from collections.abc import Iterable, Iterator

from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.contents import DatasetEpisode, Prepared, Rows
from umi_daemon.export.dataset.manifest import (
    Anchor,
    Camera,
    Entry,
    Facts,
    Gripper,
    Json,
    Setup,
    Video,
    Whereabouts,
)
from umi_daemon.export.dataset.row_files import as_histogram, columns_of, copied
from umi_daemon.export.plan.cameras import Lens, LensSource
from umi_daemon.export.plan.corrections import Kind, Source
from umi_daemon.export.plan.plan import Labels, RowEdits, TakePlan, Usage
from umi_daemon.export.prepare.prepared import PreparedEpisode, PreparedTake
from umi_daemon.export.sources import flags_beyond
from umi_daemon.export.video.camera_job import EXPORTER_VERSION
from umi_daemon.model.base import Model
from umi_daemon.model.calibration import default_fisheye
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.slots import TACTILE_SLOTS, WRIST_SLOTS


def dataset_episodes(
    take: PreparedTake, row_copies: Cache, setups: dict[str, Setup]
) -> list[DatasetEpisode]:
    """They hold on to little of the take, and share the `setups`, to which theirs are added."""
    plan, episodes = take.plan, []
    for prepared in take.episodes:
        setup = _setup(plan, prepared)
        made = {slot: video.made for slot, video in prepared.videos.items()}
        rows = Rows(prepared.features, {s: as_histogram(made[s].histogram) for s in made})
        entry = Entry(
            episode_id=plan.episode_id,
            exporter=EXPORTER_VERSION,
            revision=revision(plan),
            instruction="",
            facts=_facts(prepared),
            setup=_digest(setup),
            videos={
                slot: Video(each.size_bytes, each.sampled_frames) for slot, each in made.items()
            },
            edits=plan.edits,
            recorded_subtasks=prepared.subtasks,
            cut_flags=plan.spans.flags,
            left_out=plan.features.left_out,
        )
        usage, setup = plan.spans.usage, setups.setdefault(entry.setup, setup)
        entry, read = copied(row_copies, labelled(entry, plan.labels, usage), rows)
        videos = {slot: video.path for slot, video in prepared.videos.items()}
        origin = Prepared(videos, prepared.header.started_wall_ns)
        episodes.append(DatasetEpisode(entry, setup, usage, columns_of(rows), read, origin))
    return episodes


def labelled(entry: Entry, labels: Labels, usage: Usage) -> Entry:
    """For a new episode and an old one alike. Where nothing changes, it is the same object."""
    recorded = entry.recorded_subtasks or entry.facts.subtasks  # the first release kept only these
    subtasks, instruction = labels.named(recorded), labels.instruction
    if (segment := entry.facts.segment) is not None:
        instruction = subtasks[segment].text(instruction, segment)
    flags = flags_beyond(entry.left_out, usage.flags_within_trim(labels.flags))
    cut_flags = [flag for flag in entry.cut_flags if flag not in flags]
    said = {"review": labels.review, "score": labels.score, "tags": labels.tags}
    recorded_as, now = _whereabouts(entry, labels)
    facts = entry.facts.model_copy(
        update=said | dict(now) | {"flags": flags + cut_flags, "subtasks": subtasks}
    )
    if (instruction, facts, cut_flags) == (entry.instruction, entry.facts, entry.cut_flags):
        return entry
    update = {"instruction": instruction, "facts": facts, "cut_flags": cut_flags}
    as_recorded = {"recorded_subtasks": recorded, "recorded_as": recorded_as}
    return entry.model_copy(update=update | as_recorded)


def _whereabouts(entry: Entry, labels: Labels) -> tuple[Whereabouts | None, Whereabouts]:
    """Where it was recorded, if that is elsewhere, and where it belongs."""
    facts, place = entry.facts, labels.place
    recorded = entry.recorded_as or Whereabouts(
        project=facts.project, task=facts.task, number=facts.number
    )
    if place is None:
        return None, recorded
    now = Whereabouts(project=place.project_name, task=place.task_name, number=place.number)
    return None if now == recorded else recorded, now


def revision(take: TakePlan) -> str:
    """A recording never changes, but its edits can, and the calibration that it is given."""
    latencies = (take.latencies[slot] for slot in take.videos)
    grippers = (Gripper(serial=s, open_width_m=m) for s, m in take.features.open_widths_m.items())
    edits = [] if take.edits == RowEdits() else [take.edits]
    corrected = (part for part in take.calibration if part.source is Source.CORRECTED)
    pictures = (*take.videos.values(), *take.lenses.values(), *latencies)
    return _digest(*pictures, *grippers, *edits, *corrected)


def revisions(takes: Iterable[TakePlan]) -> Iterator[str]:
    """Most takes have that of the one before, and share the very objects that it is made of."""
    before, digest = None, ""
    for take in takes:
        now = (
            take.videos,
            take.lenses,
            take.latencies,
            take.features,
            take.edits,
            take.calibration,
        )
        if now != before:
            before, digest = now, revision(take)
        yield digest


def _digest(*values: Model) -> str:
    """Without defaults, so that a field which a later version adds changes nothing."""
    text = "".join(value.model_dump_json(exclude_defaults=True) for value in values)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _facts(episode: PreparedEpisode) -> Facts:
    header, plan, anchor = episode.header, episode.plan, episode.anchor
    whole_take = episode.whole and plan.segment is None and plan.stretch is None
    return Facts(
        project=header.project_name,
        task=header.task_name,
        number=header.number,
        segment=plan.segment,
        stretch=plan.stretch,
        span_s=episode.span_s,
        rows=None if whole_take else (plan.start, plan.stop),
        operator=header.operator,
        trial=header.trial,
        camera_fps=episode.camera_fps,
        world_anchor=None
        if anchor is None
        else Anchor(position=anchor.position, yaw_deg=math.degrees(anchor.heading_rad)),
    )


def _setup(take: TakePlan, episode: PreparedEpisode) -> Setup:
    header = episode.header
    records = {slot: header.rig.cameras.get(slot, CameraRecord()) for slot in take.videos}
    return Setup(
        device=_device(take, header),
        export={
            slot: _video(take, header, slot, episode.videos[slot].made.encoder) for slot in records
        },
        extrinsics=_extrinsics(header),
        cameras={
            slot: Camera(serial=r.serial, latency=take.latencies[slot], lens=take.lenses.get(slot))
            for slot, r in records.items()
        },
        videos=take.videos,
        lenses=_lenses(header, records) | take.corrected_lenses | take.lenses,
        grippers={
            side: Gripper(serial=header.rig.grippers[side].serial, open_width_m=width_m)
            for side, width_m in take.features.open_widths_m.items()
        },
        calibration=take.calibration,
        capture_mode=header.settings.capture_mode,
        mount=header.settings.mount,
    )


def _lenses(header: EpisodeHeader, records: dict[str, CameraRecord]) -> dict[str, Lens]:
    """The best that is known of each wrist camera's, though no picture is changed by it."""
    typical = Lens(source=LensSource.REFERENCE, fisheye=default_fisheye(header.settings.wrist_size))
    return {
        slot: Lens(source=LensSource.OWN, fisheye=own) if (own := record.own_fisheye) else typical
        for slot, record in records.items()
        if slot in WRIST_SLOTS.values() and not header.settings.robot
    }


def _device(take: TakePlan, header: EpisodeHeader) -> Json:
    """As recorded, but with the latencies that the rows were aligned with."""
    told_otherwise = {
        "grippers": {"__all__": {"tcp_offset"}},
        "cameras": {"__all__": {"latency_measured"}},
    }
    rig = header.rig.model_dump(mode="json", exclude=told_otherwise)
    for slot, latency in take.latencies.items():
        used = {"latency_ms": latency.ms, "latency_source": latency.source.value}
        rig["cameras"][slot] = rig["cameras"].get(slot, {}) | used
    return {"device_id": header.device_id, "software_version": header.software_version, **rig}


def _video(take: TakePlan, header: EpisodeHeader, slot: str, encoder: str) -> Json:
    spec = take.videos[slot]
    facts: Json = {"encoder": encoder, "quality": spec.quality}
    if lens := take.lenses.get(slot):
        facts["fisheye"] = lens.fisheye.model_dump(mode="json")
        facts["fisheye_source"] = lens.source
    if spec.recipe:
        (used,) = (p for p in take.calibration if (p.kind, p.place) == (Kind.RECIPE, slot))
        facts["tactile"] = f"{used.source}_recipe"
        facts["orientation"] = spec.orientation
        facts["recipe"] = spec.recipe.model_dump(mode="json")
    elif slot in TACTILE_SLOTS and not header.settings.robot:
        facts["tactile"] = "raw"
    return facts


def _extrinsics(header: EpisodeHeader) -> Json:
    """From each tracker to its TCP as calibrated, before any change of TCP convention."""
    return {
        side: {
            "tracker_serial": gripper.tracker_serial,
            "position": [*gripper.tcp_offset.position],
            "orientation_xyzw": [*gripper.tcp_offset.orientation],
        }
        for side, gripper in header.rig.grippers.items()
    }
