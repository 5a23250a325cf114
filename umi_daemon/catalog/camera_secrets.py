"""The whole addresses of a project's cameras, where they hold a password or a key.

They lie outside `projects/`, which users copy and share, in files that only their owner can read.
Settings are dumped without them, so whoever writes a project calls `save` first.
"""

import logging
from contextlib import suppress
from operator import not_
from pathlib import Path

from pydantic import Field

from umi_daemon.catalog.folder import DataDir, ProjectFile
from umi_daemon.model.addresses import BRIDGE, HIDDEN, Address, public_part
from umi_daemon.model.base import Model
from umi_daemon.model.episode import Sidecar
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import as_json, read_json, sync, write_atomically, write_json
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.text import Text

log = logging.getLogger(__name__)

TYPE_IN_FULL = Text("Type the address of the camera {slot} in full, with its password or key.")


class _Stored(Model):
    sources: dict[str, str]  # by camera
    # Those of the settings that are being replaced, which a crash may leave in force.
    earlier: dict[str, str] = Field(default={}, exclude_if=not_)


def check_addresses(settings: CaptureSettings) -> None:
    for slot, source in settings.camera_sources.items():
        try:
            if not (source.startswith("/") or source == BRIDGE):
                Address.parse(source)
        except ValueError as error:
            message = Text("The address of the camera {slot} {reason}", slot=slot, reason=error)
            raise InvalidInputError("invalid_request", message) from None


def check_whole(settings: CaptureSettings) -> None:
    """An address that was copied as we show it may have dots in place of its key."""
    for slot, source in settings.camera_sources.items():
        if source.endswith(f"/{HIDDEN}"):
            raise InvalidInputError("invalid_request", TYPE_IN_FULL.format(slot=slot))


def carried_over(was: CaptureSettings, now: CaptureSettings) -> CaptureSettings:
    """A camera that comes with its address as we show it keeps its secret, under any name."""
    whole = {}
    for slot, source in now.camera_sources.items():
        alike = {name: s for name, s in was.camera_sources.items() if public_part(s) == source}
        fitting = {alike[slot]} if slot in alike else {*alike.values()}
        if len(fitting) > 1:
            raise InvalidInputError("invalid_request", TYPE_IN_FULL.format(slot=slot))
        whole[slot] = next(iter(fitting), source)
    return now.with_sources(whole)


def save(
    folder: DataDir, project_id: str, settings: CaptureSettings, was: CaptureSettings | None = None
) -> None:
    """Stores the secrets of `settings` and `was`, in place of any that the project had."""
    stored = _Stored(sources=settings.secret_sources, earlier=was.secret_sources if was else {})
    if not (stored.sources or stored.earlier):
        delete(folder, project_id)
        return
    path = _file(folder, project_id)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    sync(folder.root)
    write_atomically(path, as_json(stored), mode=0o600)


def delete(folder: DataDir, project_id: str) -> None:
    path = _file(folder, project_id)
    with suppress(FileNotFoundError):
        path.unlink()
        sync(path.parent)


def with_secrets(folder: DataDir, project_id: str, settings: CaptureSettings) -> CaptureSettings:
    """`settings` with their secrets. A camera that was given another address by hand gets none."""
    path = _file(folder, project_id)
    if not (settings.robot and path.exists()):
        return settings
    try:
        stored = read_json(path, _Stored)
    except InvalidInputError as error:
        log.warning("%s. Give the project's cameras their addresses again", error)
        return settings
    public, known = settings.camera_sources, [*stored.earlier.items(), *stored.sources.items()]
    return settings.with_sources(
        {slot: whole for slot, whole in known if public_part(whole) == public.get(slot)}
    )


def move_out(folder: DataDir, project_id: str, known: ProjectFile) -> ProjectFile | None:
    """Moves here the secrets that lie in `project.json` or, as `known`, in the index.

    Returns what both should be written anew from, or None if they hold no secret.
    """
    file = known
    with suppress(InvalidInputError):
        file = read_json(folder.project_file(project_id), ProjectFile)
    if not (file.settings.secret_sources or known.settings.secret_sources):
        return None
    save(folder, project_id, with_secrets(folder, project_id, file.settings))
    for path in folder.project_file(project_id).parent.glob("*/episode_*.json"):
        with suppress(InvalidInputError):
            sidecar = read_json(path, Sidecar)
            if sidecar.archived and sidecar.archived.header.settings.secret_sources:
                write_json(path, sidecar)
    return file


def _file(folder: DataDir, project_id: str) -> Path:
    return folder.root / "camera_secrets" / f"{project_id}.json"
