"""Which takes of an earlier export the present one would give other rows or pictures. No I/O."""

from collections.abc import Iterator, Mapping, Sequence

from umi_daemon.export.dataset.manifest import Camera, Ledger
from umi_daemon.export.plan.lenses import LensSource, chosen_lens
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.sources import EpisodeFile
from umi_daemon.export.video.camera_job import EXPORTER_VERSION
from umi_daemon.model.latency import BY_SLOT, Latency

SAME_LATENCY_MS = 15  # half a row at 30 Hz, and what an estimate is good for


def outdated_takes(
    ledger: Ledger, sources: Sequence[EpisodeFile], options: ExportOptions
) -> dict[str, str]:
    """Why, by the id of each. Of a take that is not among `sources`, the others may tell."""
    present = {source.header.id: source.latencies for source in sources}
    known = {
        latency.camera: latency
        for latencies in present.values()
        for latency in latencies.values()
        if latency.ms is not None and not latency.camera.startswith(BY_SLOT)
    }
    reasons = {}
    for entry in ledger.entries:
        if entry.exporter != EXPORTER_VERSION:
            reasons[entry.episode_id] = "it was written by another version of the exporter"
            continue
        cameras = ledger.setups[entry.setup].cameras
        latencies = present.get(entry.episode_id) or _found_since(cameras, known)
        if reason := next(_recalibrations(cameras, latencies, options), None):
            reasons[entry.episode_id] = reason
    return reasons


def _found_since(cameras: Mapping[str, Camera], known: Mapping[str, Latency]) -> dict[str, Latency]:
    """Other takes fill an unknown latency, but do not overrule a take's own estimate."""
    return {
        slot: known[camera.latency.camera]
        for slot, camera in cameras.items()
        if camera.latency.ms is None and camera.latency.camera in known
    }


def _recalibrations(
    cameras: Mapping[str, Camera], latencies: Mapping[str, Latency], options: ExportOptions
) -> Iterator[str]:
    for slot, camera in cameras.items():
        used_ms, now_ms = camera.latency.ms, latencies.get(slot, camera.latency).ms
        if now_ms is not None and abs(now_ms - (used_ms or 0)) > SAME_LATENCY_MS:
            before = "unknown" if used_ms is None else f"{used_ms:.0f} ms"
            yield f"the latency of {slot} is {before} there, but {now_ms:.0f} ms now"
        if camera.lens and camera.lens.source is not LensSource.OWN:
            chosen = chosen_lens(slot, camera.serial, options)
            if chosen and chosen.fisheye != camera.lens.fisheye:
                yield f"{slot} is undistorted there with another lens than is chosen now"
