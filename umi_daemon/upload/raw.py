"""Episode files at a destination, each with its sidecar and a checksum that `sha256sum` reads.

- The first episodes lie in the location itself, and later ones in a folder for each thousand. A
  file that is already in the other of its two places stays there.
- The cursor folder keeps each checksum and sidecar as it was last verified. It only saves
  requests, so a full disk or a lost cursor stops nothing.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from umi_daemon.model.episode import Sidecar, read_sidecar, sidecar_path
from umi_daemon.model.errors import ConflictError, NotFoundError
from umi_daemon.model.files import as_json
from umi_daemon.upload.remote import File
from umi_daemon.upload.transfer import Transfer

FILES_PER_EPISODE = 3
EPISODES_AT_THE_TOP = 3000  # Hugging Face takes 10,000 files in a folder
EPISODES_PER_FOLDER = 1000
CHECKSUM_SUFFIX = ".sha256"


@dataclass(frozen=True, slots=True)
class Outgoing:
    id: str
    file: Path
    duration_s: float


@dataclass(frozen=True)
class Comparison:
    """An episode file here, and what the destination has under its name."""

    episode: Outgoing
    recording: File
    sound: bool = False  # whether `fetch_episode` would give back this very file
    conflict: str | None = None  # why what is there must not be written over

    @property
    def files(self) -> list[File]:
        line = f"{self.recording.sha256}  {self.episode.file.name}\n"
        return [self.recording, File(self.recording.name + CHECKSUM_SUFFIX, line.encode())]


class RawCopies:
    def __init__(self, transfer: Transfer, cursor: Path) -> None:
        self.transfer = transfer
        self._cursor = cursor
        self._at_the_top = {path.stem for path in cursor.glob(f"*{CHECKSUM_SUFFIX}")}

    def still_there(self, episodes: Sequence[Outgoing]) -> set[str]:
        """Of episodes sent earlier. Only their checksum files are looked at, which is quick."""
        checksums = {
            File(name + CHECKSUM_SUFFIX, self._cursor / (name + CHECKSUM_SUFFIX)): episode.id
            for episode in episodes
            if (name := self._sent_as(episode))
        }
        lacking = set(self.transfer.lacking(list(checksums)))
        return {episode_id for file, episode_id in checksums.items() if file not in lacking}

    def compare(self, episodes: Sequence[Outgoing]) -> list[Comparison]:
        """In full, and writing nothing."""
        places = [self._places(episode) for episode in episodes]
        present = self.transfer.present([n for names in places for n in _with_companions(names)])
        found = []
        for episode, names in zip(episodes, places, strict=True):
            used = (name for name in names if not present.isdisjoint(_with_companions([name])))
            found.append(Comparison(episode, File(next(used, names[0]), episode.file)))
        there = [c for c in found if not present.isdisjoint(_with_companions([c.recording.name]))]
        lacking = set(self.transfer.lacking([file for each in there for file in each.files]))
        judged = {
            each.episode: replace(each, sound=True)
            if lacking.isdisjoint(each.files)
            else replace(each, conflict=self._conflict(each))
            for each in there
        }
        return [judged.get(each.episode, each) for each in found]

    def send(self, comparisons: Sequence[Comparison]) -> None:
        """Afterwards each has a sound copy there, and its sidecar as it is now."""
        files = [file for each in comparisons if not each.sound for file in each.files]
        sidecars = [_sidecar(each.recording.name, each.episode) for each in comparisons]
        self.transfer.send([*files, *sidecars])
        self._remember([*sidecars, *(each.files[1] for each in comparisons)])
        # Sending can take hours, in which somebody may have reviewed them.
        now = [_sidecar(each.recording.name, each.episode) for each in comparisons]
        self._send_sidecars([new for new, old in zip(now, sidecars, strict=True) if new != old])

    def update_sidecars(self, episodes: Sequence[Outgoing]) -> None:
        """Sends the reviews and corrections that came after these episodes' upload."""
        sidecars = [_sidecar(name, e) for e in episodes if (name := self._sent_as(e))]
        self._send_sidecars([file for file in sidecars if not self._was_sent(file)])

    def _send_sidecars(self, sidecars: list[File]) -> None:
        self.transfer.send(sidecars)
        self._remember(sidecars)

    def _was_sent(self, sidecar: File) -> bool:
        """By meaning, since another version may spell out other defaults."""
        with suppress(OSError, ValidationError):
            sent = Sidecar.model_validate_json((self._cursor / sidecar.name).read_bytes())
            return sent == Sidecar.model_validate_json(sidecar.read())
        return False

    def _remember(self, files: list[File]) -> None:
        for file in files:
            path = self._cursor / file.name
            if path.parent == self._cursor and path.suffix == CHECKSUM_SUFFIX:
                self._at_the_top.add(path.stem)
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.read())

    def _sent_as(self, episode: Outgoing) -> str | None:
        names = _possible_names(episode.file)
        return next((n for n in names if (self._cursor / (n + CHECKSUM_SUFFIX)).exists()), None)

    def _places(self, episode: Outgoing) -> list[str]:
        """Where to look for it. If it is nowhere, it goes to the first."""
        if name := self._sent_as(episode):
            return [name]
        at_the_top, in_a_folder = _possible_names(episode.file)
        if max(_number(episode.file), len(self._at_the_top)) < EPISODES_AT_THE_TOP:
            return [at_the_top, in_a_folder]
        return [in_a_folder, at_the_top]

    def _conflict(self, differing: Comparison) -> str | None:
        recording, place = differing.recording, self.transfer.place(differing.recording.name)
        with suppress(ValidationError):  # a damaged sidecar is mended by sending ours
            sidecar = self.transfer.read(_sidecar_name(recording.name)) or b""
            # A data folder that was cloned, or restored from a backup, uses numbers a second time.
            if Sidecar.model_validate_json(sidecar).episode_id != differing.episode.id:
                return (
                    f"{place} is another episode. If this data folder is a copy or a backup, "
                    "give this backpack a new device_id"
                )
        # A recording never changes. If a sound file of its name differs, ours is the one to doubt.
        noted = _noted_sha256(self.transfer, recording.name)
        if noted in (None, recording.sha256) or self.transfer.sha256(recording.name) != noted:
            return None
        return (
            f"{place} passes its checksum but differs from the file here. It is another episode, "
            "or the file here is damaged; compare the two"
        )


def fetch_episode(transfer: Transfer, out: Path) -> None:
    """Downloads the episode file of that name, and checks that it is what was uploaded."""
    for name in _possible_names(out):
        if (noted := _noted_sha256(transfer, name)) is None or not transfer.fetch(name, out):
            continue
        if File(name, out).sha256 != noted:
            raise ConflictError("remote_copy_damaged", f"{transfer.place(name)} fails its checksum")
        return
    message = f"{transfer.place(out.name)} or its checksum is no longer there"
    raise NotFoundError("remote_copy_missing", message)


def _number(file: Path) -> int:
    return int(file.stem.rpartition("_")[2])


def _possible_names(file: Path) -> tuple[str, str]:
    return file.name, f"chunk-{_number(file) // EPISODES_PER_FOLDER:03d}/{file.name}"


def _with_companions(names: Sequence[str]) -> list[str]:
    return [n for name in names for n in (name, name + CHECKSUM_SUFFIX, _sidecar_name(name))]


def _noted_sha256(transfer: Transfer, name: str) -> str | None:
    line = transfer.read(name + CHECKSUM_SUFFIX)
    return None if line is None else line.partition(b" ")[0].decode(errors="replace")


def _sidecar_name(name: str) -> str:
    return str(sidecar_path(Path(name)))


def _sidecar(name: str, episode: Outgoing) -> File:
    """Uploads and archiving are this backpack's affairs: beside its file, nothing is archived."""
    sidecar = read_sidecar(episode.file, episode.id)
    episode.file.stat()  # the sidecar of a deleted episode would have read as a blank one
    travelling = sidecar.model_copy(update={"copies": [], "archived": None})
    return File(_sidecar_name(name), as_json(travelling))
