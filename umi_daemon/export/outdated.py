"""Which takes of an earlier export the present one would give other rows or pictures. No I/O."""

from collections.abc import Iterator, Mapping, Sequence

from umi_daemon.export.camera_job import EXPORTER_VERSION
from umi_daemon.export.episodes import EpisodeFile
from umi_daemon.export.ledger import Camera, Ledger
from umi_daemon.export.lenses import LensSource, chosen_lens
from umi_daemon.export.options import ExportOptions
from umi_daemon.model.latency import LatencySource

# Half a row at 30 Hz, and what an estimate is good for. Two days' estimates are never equal.
SAME_LATENCY_MS = 15


def outdated_takes(
    ledger: Ledger, sources: Sequence[EpisodeFile], options: ExportOptions
) -> dict[str, str]:
    """Why, by the id of each. It needs no take's recording: `sources` tell of the same cameras."""
    estimates_ms: dict[str, set[float]] = {}
    for latency in (each for source in sources for each in source.latencies.values()):
        if latency.source is LatencySource.ESTIMATED and latency.ms is not None:
            estimates_ms.setdefault(latency.camera, set()).add(latency.ms)
    by_setup = {
        key: next(_recalibrations(setup.cameras, estimates_ms, options), None)
        for key, setup in ledger.setups.items()
    }
    reasons = {}
    for entry in ledger.entries:
        if entry.exporter != EXPORTER_VERSION:
            reasons[entry.episode_id] = "it was written by another version of the exporter"
        elif reason := by_setup[entry.setup]:
            reasons[entry.episode_id] = reason
    return reasons


def _recalibrations(
    cameras: Mapping[str, Camera], estimates_ms: Mapping[str, set[float]], options: ExportOptions
) -> Iterator[str]:
    for slot, camera in cameras.items():
        latency, used_ms = camera.latency, camera.latency.ms or 0
        if latency.source is not LatencySource.MEASURED and latency.camera in estimates_ms:
            now_ms = min(estimates_ms[latency.camera], key=lambda ms: abs(ms - used_ms))
            if abs(now_ms - used_ms) > SAME_LATENCY_MS:
                before = "unknown" if latency.ms is None else f"{used_ms:.0f} ms"
                yield f"the latency of {slot} is {before} there, but {now_ms:.0f} ms now"
        if camera.lens and camera.lens.source is not LensSource.OWN:
            chosen = chosen_lens(slot, camera.serial, options)
            if chosen and chosen.fisheye != camera.lens.fisheye:
                yield f"{slot} is undistorted there with another lens than is chosen now"
