"""Episode files at a destination, each with its sidecar and a checksum that `sha256sum` reads."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from umi_daemon.model.episode import Sidecar, read_sidecar, sidecar_path
from umi_daemon.model.errors import ConflictError, InvalidInputError, NotFoundError
from umi_daemon.model.files import read_json, write_json
from umi_daemon.upload.remote import File
from umi_daemon.upload.transfer import Transfer


def still_there(transfer: Transfer, cursor: Path, paths: Iterable[Path]) -> set[Path]:
    """Of episodes sent earlier. Only their checksum files are looked for, which is quick.

    The cursor keeps each one's checksum and sidecar as they were last verified at the destination.
    """
    sent = (path for path in paths if (cursor / sidecar_path(path).name).exists())
    checksums = {file: path for path in sent if (file := _checksum(cursor, path)).path.exists()}
    lacking = set(transfer.lacking(list(checksums)))
    return {path for file, path in checksums.items() if file not in lacking}


def send_episode(transfer: Transfer, cursor: Path, path: Path, episode_id: str) -> None:
    episode, checksum = File(path.name, path), _checksum(cursor, path)
    _check_name_is_free(transfer, cursor, path, episode_id)
    if problem := rival(transfer, episode):
        raise ConflictError("remote_name_taken", problem)
    checksum.path.write_text(f"{episode.sha256}  {path.name}\n")
    _send_with_sidecar(transfer, cursor, path, episode_id, [episode, checksum])


def update_sidecar(transfer: Transfer, cursor: Path, path: Path, episode_id: str) -> None:
    """Sends a review or correction that came after the episode's upload, if there is one."""
    if read_json(cursor / sidecar_path(path).name, Sidecar) != _travelling(path, episode_id):
        _send_with_sidecar(transfer, cursor, path, episode_id, [])


def can_restore(transfer: Transfer, episode: File) -> bool:
    """Whether `fetch_episode` would give back this very file."""
    return _noted_sha256(transfer, episode) == episode.sha256 and not transfer.lacking([episode])


def rival(transfer: Transfer, episode: File) -> str | None:
    """A recording never changes. If a sound file of its name differs, ours is the one to doubt."""
    noted = _noted_sha256(transfer, episode)
    if noted in ("", episode.sha256) or transfer.sha256(episode.name) != noted:
        return None
    return (
        f"{transfer.place(episode.name)} passes its checksum but differs from the file here. It "
        "is another episode, or the file here is damaged; compare the two"
    )


def fetch_episode(transfer: Transfer, episode: Path) -> None:
    """Downloads the episode file of that name, and checks that it is what was uploaded."""
    name, checksum = episode.name, _checksum(episode.parent, episode).path
    for path in (checksum, episode):
        if not transfer.fetch(path.name, path):
            message = f"{transfer.place(path.name)} is no longer there"
            raise NotFoundError("remote_copy_missing", message)
    if not checksum.read_bytes().startswith(File(name, episode).sha256.encode()):
        raise ConflictError("remote_copy_damaged", f"{transfer.place(name)} fails its checksum")


def _checksum(folder: Path, path: Path) -> File:
    name = f"{path.name}.sha256"
    return File(name, folder / name)


def _noted_sha256(transfer: Transfer, episode: File) -> str:
    """Empty if the destination has no checksum file for it."""
    line = transfer.read(f"{episode.name}.sha256") or b""
    return line.partition(b" ")[0].decode(errors="replace")


def _check_name_is_free(transfer: Transfer, cursor: Path, path: Path, episode_id: str) -> None:
    """A data folder that was cloned, or restored from a backup, uses numbers a second time."""
    name = sidecar_path(path).name
    found = cursor / f"{name}.found"
    owner = episode_id
    if transfer.fetch(name, found):
        with suppress(InvalidInputError):  # a damaged one is mended by sending ours
            owner = read_json(found, Sidecar).episode_id
        found.unlink()
    if owner != episode_id:
        message = (
            f"{transfer.place(path.name)} is another episode. If this data folder is a copy or a "
            "backup, give this backpack a new device_id"
        )
        raise ConflictError("remote_name_taken", message)


def _send_with_sidecar(
    transfer: Transfer, cursor: Path, path: Path, episode_id: str, files: list[File]
) -> None:
    name = sidecar_path(path).name
    draft = cursor / f"{name}.sending"
    write_json(draft, _travelling(path, episode_id))
    transfer.send([*files, File(name, draft)])
    draft.replace(cursor / name)


def _travelling(path: Path, episode_id: str) -> Sidecar:
    """Uploads and archiving are this backpack's affairs: beside its file, nothing is archived."""
    return read_sidecar(path, episode_id).model_copy(update={"copies": [], "archived": None})
