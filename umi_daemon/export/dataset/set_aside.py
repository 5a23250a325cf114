"""A take that has left a remote dataset, but is kept beside it as it has no recording.

Its folder has its rows and pictures, and the manifest that it would have as a dataset of its own.
Each name ends in a suffix that no trainer or viewer looks for.
"""

from umi_daemon.export.dataset.formats import files_by_take
from umi_daemon.export.dataset.manifest import Manifest, aside_name
from umi_daemon.export.dataset.outdated import outdated_takes
from umi_daemon.export.plan.corrections import Source
from umi_daemon.export.plan.traits import first_difference


def set_aside(manifest: Manifest, episode_id: str) -> tuple[Manifest, dict[str, str]]:
    """The take's own manifest, and the old name of each of its files by the new one."""
    entries = [entry for entry in manifest.entries if entry.episode_id == episode_id]
    alone = manifest.model_copy(update={"entries": entries})
    new_names = (aside_name(episode_id, name) for name in files_by_take(alone)[episode_id])
    moved = dict(zip(new_names, files_by_take(manifest)[episode_id], strict=True))
    its_own = {
        "former_sides": {},
        "setups": {entry.setup: manifest.setups[entry.setup] for entry in entries},
        "usages": {id: usage for id, usage in manifest.usages.items() if id == episode_id},
        "fingerprints": {new: manifest.fingerprints.get(old, 0) for new, old in moved.items()},
    }
    return alone.model_copy(update=its_own), moved


def can_return(aside: Manifest, dataset: Manifest) -> bool:
    """The dataset may have been rebuilt meanwhile, or emptied and begun with other options."""
    ours, theirs = ((m.columns, m.entries[0].exporter) for m in (aside, dataset))
    if ours != theirs or first_difference(aside.all_traits, dataset.all_traits):
        return False
    latencies = {
        key: {slot: camera.latency for slot, camera in setup.cameras.items()}
        for key, setup in dataset.setups.items()
    }
    is_outdated, dataset_is_too = (outdated_takes(m, latencies, {}) for m in (aside, dataset))
    return bool(dataset_is_too or not is_outdated) and _is_corrected_alike(aside, dataset)


def _is_corrected_alike(aside: Manifest, dataset: Manifest) -> bool:
    """Where both recorded the same value of a device."""
    corrected_last = sorted(dataset.calibration, key=lambda part: part.source is Source.CORRECTED)
    there = {(part.device, part.recorded): part for part in corrected_last}
    pairs = ((part, there.get((part.device, part.recorded), part)) for part in aside.calibration)
    return all(a.used == b.used or Source.CORRECTED not in (a.source, b.source) for a, b in pairs)
