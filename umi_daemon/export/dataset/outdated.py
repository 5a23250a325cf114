"""Which takes of an earlier export the present one would give other rows or pictures."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from umi_daemon.export.dataset.manifest import (
    FILE_LIST,
    Camera,
    Manifest,
    cannot_append,
    read_manifest,
    require_traits,
)
from umi_daemon.export.dataset.robot_file import placement_in
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.plan.cameras import Lens, LensSource, supplied_lens, supplied_lenses
from umi_daemon.export.plan.corrections import Corrections, UsedPart, why_stale, why_uncorrected
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.traits import ROBOT
from umi_daemon.export.planning.layout import first_layout
from umi_daemon.export.sources import EpisodeFile, readable
from umi_daemon.export.video.camera_job import EXPORTER_VERSION
from umi_daemon.model.calibration import size_of
from umi_daemon.model.latency import BY_SLOT, Latency, LatencySource
from umi_daemon.model.names import Naming, stream_words
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE
from umi_daemon.model.text import Text

SAME_LATENCY_MS = 15  # half a row at 30 Hz, and what an estimate is good for


def why_outdated(
    root: Path,
    takes: Sequence[Path | EpisodeFile],
    options: ExportOptions,
    latencies: LatencyFinder,
) -> str | None:
    """Why a dataset must be written afresh before it is added to, if it must.

    No edit or correction counts, since those replace only their own takes.
    Raises if it was exported with other options, which writing it afresh would silently change.
    """
    if not (root / FILE_LIST).exists():
        return None
    manifest, sources = read_manifest(root), latencies.timed([*readable(takes)])
    present = {source.header.id: source.latencies for source in sources}
    reason = next(iter(outdated_takes(manifest, present, supplied_lenses(options)).values()), None)
    if reason and (layout := first_layout(sources, options, placement_in(root, options))):
        require_traits(root, manifest, layout.traits)
    if reason:
        require_corrections(root, manifest, manifest.calibration, options.calibration)
    return reason


def require_corrections(
    root: Path, manifest: Manifest, coming: Iterable[UsedPart], corrections: Corrections
) -> None:
    """Or leaving the option out would bring a wrong calibration back."""
    if problem := why_uncorrected(manifest.calibration, coming, corrections, _naming(manifest)):
        raise cannot_append(root, problem)


def corrected_takes(manifest: Manifest, corrections: Corrections) -> dict[str, str]:
    """Those that were exported with another calibration than this. Why, by the id of each."""
    named = _naming(manifest)
    stale = {
        key: why_stale(each.calibration, corrections, named)
        for key, each in manifest.setups.items()
    }
    return {entry.episode_id: why for entry in manifest.entries if (why := stale[entry.setup])}


def outdated_takes(
    manifest: Manifest, present: Mapping[str, Mapping[str, Latency]], lenses: Mapping[str, Lens]
) -> dict[str, str]:
    """Why, by the id of each. `present` has some takes' latencies, which may tell of the others."""
    known = {
        latency.camera: latency
        for latencies in present.values()
        for latency in latencies.values()
        if latency.ms is not None and not latency.camera.startswith(BY_SLOT)
    }
    reasons: dict[str, str] = {}
    for entry in manifest.entries:
        if entry.exporter != EXPORTER_VERSION:
            reasons[entry.episode_id] = Text("it was written by another version of the exporter")
            continue
        cameras = manifest.setups[entry.setup].cameras
        latencies = present.get(entry.episode_id) or _found_since(cameras, known)
        if reason := next(_recalibrations(cameras, latencies, lenses, _naming(manifest)), None):
            reasons[entry.episode_id] = reason
    return reasons


def _naming(manifest: Manifest) -> Naming:
    """A robot's cameras keep their own names."""
    return str if ROBOT in manifest.traits else stream_words


def _found_since(cameras: Mapping[str, Camera], known: Mapping[str, Latency]) -> dict[str, Latency]:
    """Other takes fill an unknown latency, but do not overrule a take's own estimate."""
    return {
        slot: known[camera.latency.camera]
        for slot, camera in cameras.items()
        if camera.latency.ms is None and camera.latency.camera in known
    }


def _recalibrations(
    cameras: Mapping[str, Camera],
    latencies: Mapping[str, Latency],
    lenses: Mapping[str, Lens],
    named: Naming,
) -> Iterator[str]:
    for slot, camera in cameras.items():
        used_ms, now_ms = camera.latency.ms, latencies.get(slot, camera.latency).ms
        corrected = camera.latency.source is LatencySource.CORRECTED  # `why_stale` judges that
        if now_ms is not None and not corrected and abs(now_ms - (used_ms or 0)) > SAME_LATENCY_MS:
            yield Text(
                "the latency of {camera} is {before} there, but {now} now",
                camera=named(slot),
                before=Text("unknown") if used_ms is None else f"{used_ms:.0f} ms",
                now=f"{now_ms:.0f} ms",
            )
        if camera.lens and camera.lens.source not in (LensSource.OWN, LensSource.CORRECTED):
            size = size_of(camera.lens.fisheye) or GRIPPER_CAMERA_SIZE
            chosen = supplied_lens(slot, camera.serial, size, lenses)
            if chosen and chosen.fisheye != camera.lens.fisheye:
                message = Text("{camera} is undistorted there with another lens than is chosen now")
                yield message.format(camera=named(slot))
