"""Episode files at a destination, each with its sidecar and a checksum that `sha256sum` reads.

- A recording there is never removed. Its sidecar and the list of deleted episodes follow ours, so
  an export of the copies leaves out what an export here would.
- The first episodes lie in the location itself, and later ones in a folder for each thousand. A
  file that is already in the other of its two places stays there.
- The cursor folder keeps each small file as it was last verified. It only saves requests, so a
  full disk or a lost cursor stops nothing. A file is forgotten before it is sent, or a review that
  is undone after an interruption would seem to need no sending.
- A large location is listed, and only the files that have changed there are asked for. A listing
  never decides that a recording may be archived.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from umi_daemon.model.episode import (
    DELETED_LIST,
    RemoteCopy,
    Sidecar,
    episode_name,
    format_deleted,
    parse_deleted,
    read_sidecar,
    sidecar_path,
)
from umi_daemon.model.errors import ConflictError, InvalidInputError, NotFoundError
from umi_daemon.model.files import as_json, remove_for_good, sync, write_atomically
from umi_daemon.model.text import Text
from umi_daemon.recording.reader import read_summary
from umi_daemon.upload.order import Take, TaskTakes
from umi_daemon.upload.proofs import Proofs
from umi_daemon.upload.remote import PART_SUFFIX, File
from umi_daemon.upload.transfer import Transfer

FILES_PER_EPISODE = 3
EPISODES_AT_THE_TOP = 3000  # Hugging Face takes 10,000 files in a folder
EPISODES_PER_FOLDER = 1000
CHECKSUM_SUFFIX = ".sha256"
WORTH_LISTING = 20  # names. Fewer are asked for one by one
FOLDER = re.compile(r"chunk-[0-9]+")
PART = re.compile(rf"(?:{FOLDER.pattern}/)?episode_([0-9]+)\..+{re.escape(PART_SUFFIX)}")
SOUND_CHECKSUMS, EQUAL_SIDECARS = "sound.proofs", "equal.proofs"  # in the cursor folder


@dataclass(frozen=True)
class Comparison:
    """An episode file here, and what the destination has under its name."""

    take: Take
    recording: File
    sound: bool = False  # whether `fetch_recording` would give back this very file
    conflict: str | None = None  # why what is there must not be written over

    @property
    def checksum(self) -> File:
        line = f"{self.recording.sha256}  {self.take.file.name}\n"
        return File(self.recording.name + CHECKSUM_SUFFIX, line.encode())


class RawCopies:
    def __init__(self, transfer: Transfer, cursor: Path) -> None:
        self._transfer = transfer
        self._cursor = cursor
        self._at_the_top = {path.stem for path in cursor.glob(f"*{CHECKSUM_SUFFIX}")}
        self._just_verified: list[File] = []  # checksum files

    def still_there(self, takes: Sequence[Take]) -> set[Take]:
        """Of takes sent earlier. Only their checksum files are looked at, which is quick."""
        checksums = {file: take for take in takes if (file := self._sent_checksum(take))}
        stamps = (self._listing() if len(checksums) >= WORTH_LISTING else None) or {}
        proofs = Proofs(self._cursor / SOUND_CHECKSUMS)
        doubted = [file for file in checksums if not proofs.has(*_as_listed(file, stamps))]
        lacking = set(self._transfer.lacking(doubted))
        for file in doubted:
            if stamps.get(file.name) and file not in lacking:
                proofs.add(*_as_listed(file, stamps))
        proofs.save()
        return {take for file, take in checksums.items() if file not in lacking}

    def note_verified(self) -> None:
        """After sending many, or the next upload would ask for each of their checksums again."""
        if len(self._just_verified) >= WORTH_LISTING and (stamps := self._listing()):
            proofs = Proofs(self._cursor / SOUND_CHECKSUMS)
            for file in self._just_verified:
                if stamps.get(file.name):
                    proofs.add(*_as_listed(file, stamps))
            proofs.save(with_earlier=True)

    def compare(self, takes: Sequence[Take]) -> list[Comparison]:
        """In full, and writing nothing."""
        used = self._names_in_use(takes)
        found = [Comparison(t, File(used.get(t) or self._places(t)[0], t.file)) for t in takes]
        there = [file for c in found if c.take in used for file in (c.recording, c.checksum)]
        lacking = set(self._transfer.lacking(there))

        def judged(each: Comparison) -> Comparison:
            if lacking.isdisjoint([each.recording, each.checksum]):
                return replace(each, sound=True)
            return replace(each, conflict=self._conflict(each))

        return [judged(each) if each.take in used else each for each in found]

    def send(self, comparisons: Sequence[Comparison]) -> None:
        """Afterwards each has a sound copy there, and its sidecar as it is now."""
        files = [file for c in comparisons if not c.sound for file in (c.recording, c.checksum)]
        sidecars = [_sidecar(each.recording.name, each.take) for each in comparisons]
        with suppress(OSError):
            self._cursor.mkdir(parents=True, exist_ok=True)  # from now on it may hold something
            sync(self._cursor.parent)
        self._forget([DELETED_LIST])  # which a new folder will need too
        self._forget(file.name for file in sidecars)
        self._transfer.send([*files, *sidecars])
        found = [file for c in comparisons if c.sound for file in (c.recording, c.checksum)]
        self._transfer.make_durable([file.name for file in found])
        self._remember([*sidecars, *(each.checksum for each in comparisons)])
        self._just_verified += [each.checksum for each in comparisons]
        # Sending can take hours, in which somebody may have reviewed them.
        now = [_sidecar(each.recording.name, each.take) for each in comparisons]
        self._send_small([new for new, old in zip(now, sidecars, strict=True) if new != old])

    def with_sidecar_behind(self, takes: Iterable[Take], copy: RemoteCopy) -> list[Take]:
        """It asks nothing."""
        proofs = Proofs(self._cursor / EQUAL_SIDECARS)
        behind = [each for each in takes if self._is_behind(each, copy in each.copies, proofs)]
        proofs.save()
        return behind

    def _is_behind(self, take: Take, recorded: bool, proofs: Proofs) -> bool:
        """By meaning, since another version may spell out other defaults."""
        for name in _possible_names(take.number):
            with suppress(OSError, ValidationError, InvalidInputError):
                sent, ours = (self._cursor / _sidecar_name(name)).read_bytes(), _stored(take)
                if proofs.has(sent, ours):
                    return False
                if Sidecar.model_validate_json(sent) != _travelling(take):
                    return True
                if ours == _stored(take):
                    proofs.add(sent, ours)
                return False
        return recorded or take.failed  # an interruption can leave a copy that nothing records

    def send_sidecars(self, takes: Sequence[Take]) -> list[str]:
        """To those that have a copy. Returns the ids of the ones whose sidecar differed."""
        sidecars, updated = [], []
        for take, name in self._names_in_use(takes).items():
            there = self._read_sidecar(name)
            if there is None or there.episode_id == take.id:
                with suppress(FileNotFoundError, InvalidInputError):  # deleted, or damaged here
                    sidecars.append(_sidecar(name, take))
                    updated += [take.id] if there != _travelling(take) else []
        self._send_small(sidecars)
        return updated

    def earlier_copies(self, task: TaskTakes) -> list[Take]:
        """Takes that were moved away and back, each under the number that its first copy bears."""
        takes, found = {take.id: take for take in task.takes}, []
        for number in set(range(task.next_number)) - {take.number for take in task.takes}:
            for name in _possible_names(number):
                with suppress(OSError, ValidationError, KeyError):
                    sent = (self._cursor / _sidecar_name(name)).read_bytes()
                    take = takes[Sidecar.model_validate_json(sent).episode_id]
                    found.append(replace(take, number=number))
        return found

    def deleted_list_is_behind(self, task: TaskTakes, recorded: bool) -> bool:
        with suppress(OSError):
            return (self._cursor / DELETED_LIST).read_bytes() != format_deleted(task.deleted)
        return recorded or bool(task.deleted)

    def send_deleted_list(self, task: TaskTakes, recorded: Sequence[Take]) -> tuple[set[str], ...]:
        """Beside any recording that may be on it. Returns those it now hides, and now shows."""
        ours = {take.id for take in task.takes}
        gone = set(range(task.next_number)) - {take.number for take in task.takes}
        recordings = [name for number in sorted(gone) for name in _possible_names(number)]
        firsts = range(0, task.next_number, EPISODES_PER_FOLDER)
        lists = [_list_beside(name) for number in firsts for name in _possible_names(number)]
        witnesses = [name for take in recorded[:1] for name in _possible_names(take.number)]
        listed = self._listing() if gone or any(take.archived for take in task.takes) else None
        self._remove_abandoned(listed or (), task)
        present = self._present([*dict.fromkeys(lists), *witnesses], recordings, listed)
        files, hidden, shown = [], set(), set()
        for name in sorted(set(map(_list_beside, present))):
            before = parse_deleted(self._transfer.read(name) or b"")
            # A data folder that was restored from a backup has forgotten some.
            after = [id for id in dict.fromkeys([*before, *task.deleted]) if id not in ours]
            files += [File(name, format_deleted(after))] if after != before else []
            hidden |= {*after} - {*before}
            shown |= {*before} - {*after}
        copied = map(self._read_sidecar, present.intersection(recordings) if hidden else ())
        hidden &= {sidecar.episode_id for sidecar in copied if sidecar}
        self._forget([DELETED_LIST])
        self._transfer.send(files)
        self._remember([File(DELETED_LIST, format_deleted(task.deleted))] if present else [])
        return hidden, shown

    def _remove_abandoned(self, names: Iterable[str], task: TaskTakes) -> None:
        """The parts that a cancelled upload left of takes which no upload will send again."""
        gone = set(range(task.next_number)) - {t.number for t in task.takes if not t.archived}
        parts = filter(None, map(PART.fullmatch, names))
        self._transfer.remove([part[0] for part in parts if int(part[1]) in gone])

    def _present(self, few: list[str], many: list[str], listed: dict[str, str] | None) -> set[str]:
        """A listing is believed only if it has those of the few that are there."""
        present = self._transfer.present(few)
        if listed is None or len(many) < WORTH_LISTING or not present <= listed.keys():
            return present | self._transfer.present(many)
        return present | (listed.keys() & many)

    def _listing(self) -> dict[str, str] | None:
        """The stamp of every file there, unless some folder cannot be listed."""
        if (stamps := self._transfer.listing("")) is None:
            return None
        for folder in [name for name in stamps if FOLDER.fullmatch(name)]:
            if (inside := self._transfer.listing(folder)) is None:
                return None
            stamps |= {f"{folder}/{name}": stamp for name, stamp in inside.items()}
        return stamps

    def _send_small(self, files: list[File]) -> None:
        self._forget(file.name for file in files)
        self._transfer.send(files)
        self._remember(files)

    def _forget(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(OSError):
                remove_for_good(self._cursor / name)

    def _remember(self, files: list[File]) -> None:
        for file in files:
            path = self._cursor / file.name
            if path.parent == self._cursor and path.suffix == CHECKSUM_SUFFIX:
                self._at_the_top.add(path.stem)
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, file.read())

    def _sent_checksum(self, take: Take) -> File | None:
        for name in _possible_names(take.number):
            with suppress(OSError):
                name += CHECKSUM_SUFFIX
                return File(name, (self._cursor / name).read_bytes())
        return None

    def _places(self, take: Take) -> list[str]:
        """Where to look for it. If it is nowhere, it goes to the first."""
        if sent := self._sent_checksum(take):
            return [sent.name.removesuffix(CHECKSUM_SUFFIX)]
        at_the_top, in_a_folder = _possible_names(take.number)
        if max(take.number, len(self._at_the_top)) < EPISODES_AT_THE_TOP:
            return [at_the_top, in_a_folder]
        return [in_a_folder, at_the_top]

    def _names_in_use(self, takes: Sequence[Take]) -> dict[Take, str]:
        """For each that has one, the place at which any of its three files lies."""
        places = [(take, name) for take in takes for name in reversed(self._places(take))]
        present = self._transfer.present([n for _, name in places for n in _three_files(name)])
        return {take: name for take, name in places if not present.isdisjoint(_three_files(name))}

    def _read_sidecar(self, name: str) -> Sidecar | None:
        with suppress(ValidationError):  # a damaged one is mended by sending ours
            return Sidecar.model_validate_json(self._transfer.read(_sidecar_name(name)) or b"")
        return None

    def _conflict(self, differing: Comparison) -> str | None:
        recording, place = differing.recording, self._transfer.place(differing.recording.name)
        # A data folder that was cloned, or restored from a backup, uses numbers a second time.
        if (there := self._read_sidecar(recording.name)) and there.episode_id != differing.take.id:
            return Text(
                "{place} is another episode. If this data folder is a copy or a backup, give this "
                "backpack a new device_id",
                place=place,
            )
        # A recording never changes. If a sound file of its name differs, ours is the one to doubt.
        noted = _noted_sha256(self._transfer, recording.name)
        if noted in (None, recording.sha256) or self._transfer.sha256(recording.name) != noted:
            return None
        return Text(
            "{place} passes its checksum but differs from the file here. It is another episode, or "
            "the file here is damaged; compare the two",
            place=place,
        )


def has_recording(transfer: Transfer, take: Take) -> bool:
    """Whether it lies there with its checksum. Nothing is read."""
    pairs = [(name, name + CHECKSUM_SUFFIX) for name in _possible_names(take.number)]
    present = transfer.present([name for pair in pairs for name in pair])
    return any(map(present.issuperset, pairs))


def fetch_recording(transfer: Transfer, take: Take, out: Path) -> None:
    """Downloads it, and checks that it is what was uploaded."""
    for name in _possible_names(take.number):
        if (noted := _noted_sha256(transfer, name)) is None or not transfer.fetch(name, out):
            continue
        if File(name, out).sha256 != noted:
            message = Text("{place} fails its checksum. Replace it from a backup")
            raise ConflictError("remote_copy_damaged", message.format(place=transfer.place(name)))
        if read_summary(out)[0].id == take.id:
            return
    place = transfer.place(take.file.name)
    message = Text(
        "{place} or its checksum is no longer there. Put it back from a backup", place=place
    )
    raise NotFoundError("remote_copy_missing", message)


def _possible_names(number: int) -> tuple[str, str]:
    name = episode_name(number)
    return name, f"chunk-{number // EPISODES_PER_FOLDER:03d}/{name}"


def _three_files(name: str) -> tuple[str, str, str]:
    return name, name + CHECKSUM_SUFFIX, _sidecar_name(name)


def _list_beside(name: str) -> str:
    return str(Path(name).with_name(DELETED_LIST))


def _noted_sha256(transfer: Transfer, name: str) -> str | None:
    line = transfer.read(name + CHECKSUM_SUFFIX)
    return None if line is None else line.partition(b" ")[0].decode(errors="replace")


def _sidecar_name(name: str) -> str:
    return f"{name.rpartition('.')[0]}.json"


def _as_listed(checksum: File, stamps: dict[str, str]) -> tuple[bytes, ...]:
    return checksum.name.encode(), stamps.get(checksum.name, "").encode(), checksum.read()


def _stored(take: Take) -> bytes:
    """Its sidecar's bytes, if it has one."""
    with suppress(FileNotFoundError):
        return take.id.encode() + sidecar_path(take.file).read_bytes()
    return take.id.encode()


def _sidecar(name: str, take: Take) -> File:
    return File(_sidecar_name(name), as_json(_travelling(take)))


def _travelling(take: Take) -> Sidecar:
    """Uploads, archiving and undoing are this backpack's affairs. A withdrawn note stays here."""
    sidecar = read_sidecar(take.file, take.id)
    if not sidecar.archived:
        take.file.stat()  # the sidecar of a deleted take would have read as a blank one
    return sidecar.model_copy(update={"copies": [], "archived": None, "history": []})
