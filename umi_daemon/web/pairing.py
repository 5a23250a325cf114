"""Pairing codes and tokens, shared between `umi pair` and the server through a private folder.

Only hashes are stored, as file names, so neither side needs a lock.

| File | Holds |
|---|---|
| `.code` | When it was made |
| `.token` | Its holder's name, and for a browser which kind. Deleting it revokes the holder |
| `.name` | The name that the holder was given since. Renaming thus never brings a token back |
| `.ticket` | A browser that is about to move to another of our addresses, and since when |
| `.alias` | The browser whose cookie this is at such an address |
"""

import hashlib
import secrets
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from umi_daemon.control.spoken_code import digits_of, random_code
from umi_daemon.model.errors import ConflictError, InvalidInputError, NotFoundError
from umi_daemon.model.files import sync, write_atomically
from umi_daemon.model.text import Text

CODE_LIFE_S = 600
TICKET_LIFE_S = 600
MOST_OF_A_BROWSER = 16  # tickets, and aliases. Its oldest make room
ID_DIGITS = 6
BROWSER = "browser at "


class Holder(NamedTuple):
    file: Path
    name: str
    kind: str
    is_browser: bool

    @property
    def id(self) -> str:
        return self.file.name[:ID_DIGITS]

    @property
    def paired_at(self) -> datetime:
        return datetime.fromtimestamp(self.file.stat().st_mtime).astimezone()

    def in_full(self) -> str:
        facts = (self.id, self.kind, f"paired {self.paired_at:%Y-%m-%d %H:%M}")
        return f"{self.name} ({', '.join(filter(None, facts))})"


class Pairings:
    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder / "pairing"

    def new_code(self, now_s: float) -> str:
        """A code that pairs one browser. It replaces any earlier one."""
        for old in self._folder.glob("*.code"):
            old.unlink()
        code = random_code()
        self._store(self._file(code, "code"), str(now_s))
        return code

    def redeem(self, typed_code: str, now_s: float) -> bool:
        file = self._file(digits_of(typed_code), "code")
        try:
            issued_s = float(file.read_text())
            file.unlink()
        except FileNotFoundError:
            return False
        return abs(now_s - issued_s) <= CODE_LIFE_S

    def new_token(self, name: str, kind: str = "") -> str:
        if not (name := " ".join(name.split())):
            raise InvalidInputError("invalid_option", "a token needs a name, such as robot-pc")
        token = _random_token()
        self._store(self._file(token, "token"), f"{name}\n{kind}".strip())
        return token

    def holder_of(self, token: str) -> Holder | None:
        return _read_holder(self._file(token, "token")) or self._named_in(
            self._file(token, "alias")
        )

    def holders(self) -> list[Holder]:
        return [h for file in self._folder.glob("*.token") if (h := _read_holder(file))]

    def find(self, holder_id: str) -> Holder:
        for holder in self.holders():
            if holder.id == holder_id:
                return holder
        raise NotFoundError("no_such_holder", Text("That device is no longer paired."))

    def rename(self, holder: Holder, name: str) -> None:
        self._store(holder.file.with_suffix(".name"), name)

    def new_ticket(self, browser: Holder, now_s: float) -> str:
        """`now_s` is not the date, which jumps just when a backpack first reaches a network."""
        ticket = secrets.token_hex(16)
        self._add_to(browser, self._file(ticket, "ticket"), str(now_s))
        return ticket

    def redeem_ticket(self, ticket: str, now_s: float) -> str | None:
        """Another token of the same browser, which is revoked with it."""
        file = self._file(ticket, "ticket")
        browser = self._named_in(file)
        if not (browser and _is_valid(file, now_s)):
            return None
        file.unlink()
        self._add_to(browser, self._file(token := _random_token(), "alias"))
        return token

    def drop_old_tickets(self, now_s: float) -> None:
        """For a server's start, as the time of an earlier boot would come round again."""
        for file in self._folder.glob("*.ticket"):
            if not _is_valid(file, now_s):
                file.unlink(missing_ok=True)

    def listing(self) -> dict[str, Holder]:
        """By a line that tells each from the others, and that `revoke` accepts."""
        holders = self.holders()
        names = Counter(holder.name for holder in holders)
        lines = {h.in_full() if h.is_browser or names[h.name] > 1 else h.name: h for h in holders}
        return dict(sorted(lines.items()))

    def revoke(self, typed: str) -> list[str]:
        """Takes a name, an id, or a line of the listing. Returns the lines of those revoked.

        All tokens of one name go together, as their user chose it. Browsers did not choose theirs.
        """
        listing = self.listing()
        found = {line: h for line, h in listing.items() if typed.strip() == h.name} or {
            line: h
            for line, h in listing.items()
            if _folded(typed) in map(_folded, (line, h.name, h.id))
        }
        if not found:
            message = f"nothing is paired as {typed!r}; --list shows what is"
            raise NotFoundError("no_such_holder", message)
        if len(found) > 1 and any(holder.is_browser for holder in found.values()):
            message = f"several browsers match, so name one by its id: {'; '.join(found)}"
            raise ConflictError("several_holders", message)
        for holder in found.values():
            self.remove(holder)
        return list(found)

    def remove(self, holder: Holder) -> None:
        others = [*self._files_of(holder, ".ticket"), *self._files_of(holder, ".alias")]
        for file in (holder.file, holder.file.with_suffix(".name"), *others):
            file.unlink(missing_ok=True)
        sync(self._folder)  # or a power cut could pair it again

    def _add_to(self, browser: Holder, file: Path, more: str = "") -> None:
        for old in self._files_of(browser, file.suffix)[: 1 - MOST_OF_A_BROWSER]:
            old.unlink(missing_ok=True)
        self._store(file, f"{browser.file.name}\n{more}")

    def _files_of(self, holder: Holder, suffix: str) -> list[Path]:
        """Oldest first."""
        files = [f for f in self._folder.glob(f"*{suffix}") if _lines(f)[0] == holder.file.name]
        return sorted(files, key=lambda file: file.stat().st_mtime_ns)

    def _named_in(self, file: Path) -> Holder | None:
        name, _ = _lines(file)
        return _read_holder(self._folder / name) if name else None

    def _file(self, secret: str, kind: str) -> Path:
        digest = hashlib.sha256(secret.encode(errors="replace")).hexdigest()
        return self._folder / f"{digest}.{kind}"

    def _store(self, file: Path, text: str) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(file, text.encode(errors="replace"), mode=0o600)


def _random_token() -> str:
    return f"umi_{secrets.token_urlsafe(32)}"


def _lines(file: Path) -> tuple[str, str]:
    """Both are empty if there is no such file."""
    try:
        first, _, second = file.read_text("utf-8", errors="replace").partition("\n")
    except FileNotFoundError:
        return "", ""
    return first, second


def _read_holder(file: Path) -> Holder | None:
    name, kind = _lines(file)
    if not name:
        return None
    given, _ = _lines(file.with_suffix(".name"))
    return Holder(file, given or name, kind, is_browser=name.startswith(BROWSER))


def _is_valid(ticket: Path, now_s: float) -> bool:
    _, issued_s = _lines(ticket)
    return 0 <= now_s - float(issued_s or "inf") <= TICKET_LIFE_S


def _folded(text: str) -> str:
    return " ".join(text.split()).casefold()
