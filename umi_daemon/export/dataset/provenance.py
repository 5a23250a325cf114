"""Where each episode came from: the vendor's two sidecars, with our own facts added."""

import json

from pydantic_core import to_json

from umi_daemon.export.dataset.contents import Contents, DatasetTake
from umi_daemon.export.dataset.manifest import Json, Setup
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.plan.corrections import Kind

DEVICES = "meta/xumi_collection_devices.json"
EXTRINSICS = "meta/taccap_extrinsics.json"


class SharedTable:
    """Entries that many episodes share, each stored once under an id."""

    def __init__(self, prefix: str) -> None:
        self.entries: dict[str, Json] = {}
        self._prefix = prefix
        self._ids: dict[str, str] = {}

    def id_of(self, entry: Json) -> str:
        name = self._ids.setdefault(json.dumps(entry), f"{self._prefix}_{len(self._ids)}")
        self.entries[name] = entry
        return name


def write_provenance(contents: Contents, staging: Staging) -> None:
    devices, exports, profiles = map(SharedTable, ("device", "export", "profile"))
    setups = {episode.entry.setup: episode.setup for episode in contents.episodes}
    shared = {
        key: {"device": devices.id_of(setup.device), "export": exports.id_of(setup.export)}
        for key, setup in setups.items()
    }
    profile_ids = {key: profiles.id_of(setup.extrinsics) for key, setup in setups.items()}
    recorded = {key: _as_recorded(setup) for key, setup in setups.items()}
    entries = [episode.entry for episode in contents.episodes]
    with_devices, with_profiles = [], []
    for index, entry in enumerate(entries):
        names = {"episode_index": index, "source_episode_id": entry.episode_id}
        facts = entry.facts.model_dump(mode="json")
        facts["split"] = "val" if entry.held_out else "train"
        with_devices.append({**names, **shared[entry.setup], "exporter": entry.exporter, **facts})
        with_profiles.append({**names, "profile": profile_ids[entry.setup]})
    form = contents.form
    _write(
        staging,
        DEVICES,
        {
            "version": 2,
            "world_frame": f"{form.origin_body}_yaw_at_episode_start" if form else "recorded",
            "devices": devices.entries,
            "exports": exports.entries,
            "takes": [_take(t, recorded[entries[t.indices[0]].setup]) for t in contents.takes],
            "episodes": with_devices,
        },
    )
    if contents.layout.handheld:
        _write(
            staging,
            EXTRINSICS,
            {
                "version": 4,
                "tcp_frame_convention": contents.layout.rows.tcp_frame,
                "profiles": profiles.entries,
                "episodes": with_profiles,
            },
        )


def _write(staging: Staging, name: str, tables: dict[str, object]) -> None:
    """With a line for each episode or take, since every upload sends the whole file."""

    def text(value: object) -> bytes:
        if not isinstance(value, list):
            return to_json(value, indent=2, ensure_ascii=True)
        return b"[\n%b\n]" % b",\n".join(to_json(each, ensure_ascii=True) for each in value)

    members = (b'"%b": %b' % (key.encode(), text(value)) for key, value in tables.items())
    staging.path(name).write_bytes(b"{\n%b\n}\n" % b",\n".join(members))


def _take(take: DatasetTake, as_recorded: dict[str, object]) -> dict[str, object]:
    return {
        "source_episode_id": take.episode_id,
        "episode_indices": take.indices,
        **as_recorded,
        **take.usage.model_dump(mode="json"),
    }


def _as_recorded(setup: Setup) -> dict[str, object]:
    return {
        "capture_mode": setup.capture_mode,
        "mount": setup.mount,
        "calibration": _sources(setup),
    }


def _sources(setup: Setup) -> dict[str, dict[str, str]] | None:
    """Where each value came from. The values are with its device, export and profile."""
    if setup.calibration is None:
        return None
    return {
        kind: {part.place: part.source for part in setup.calibration if part.kind is kind}
        for kind in Kind
    }
