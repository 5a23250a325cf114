"""Pairing codes and tokens, shared between `umi pair` and the server through a private folder.

Only hashes are stored, as file names, so neither side needs a lock. A token's file holds its
holder's name, and for a browser a second line that says which kind. Deleting it revokes the token.
"""

import hashlib
import secrets
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from umi_daemon.model.errors import ConflictError, InvalidInputError, NotFoundError
from umi_daemon.model.files import sync, write_atomically

CODE_DIGITS = 8
CODE_LIFE_S = 600
ID_DIGITS = 6
BROWSER = "browser at "


class Holder(NamedTuple):
    file: Path
    name: str
    kind: str

    @property
    def id(self) -> str:
        return self.file.name[:ID_DIGITS]

    @property
    def is_browser(self) -> bool:
        return self.name.startswith(BROWSER)

    def in_full(self) -> str:
        paired = datetime.fromtimestamp(self.file.stat().st_mtime).astimezone()
        facts = (self.id, self.kind, f"paired {paired:%Y-%m-%d %H:%M}")
        return f"{self.name} ({', '.join(filter(None, facts))})"


class Pairings:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "pairing"

    def new_code(self, now_s: float) -> str:
        """A code that pairs one browser. It replaces any earlier one."""
        for old in self._folder.glob("*.code"):
            old.unlink()
        code = f"{secrets.randbelow(10**CODE_DIGITS):0{CODE_DIGITS}}"
        self._store(self._file(code, "code"), str(now_s))
        return code

    def redeem(self, typed_code: str, now_s: float) -> bool:
        file = self._file("".join(filter(str.isdigit, typed_code)), "code")
        try:
            issued_s = float(file.read_text())
            file.unlink()
        except FileNotFoundError:
            return False
        return abs(now_s - issued_s) <= CODE_LIFE_S

    def new_token(self, name: str, kind: str = "") -> str:
        if not (name := " ".join(name.split())):
            raise InvalidInputError("invalid_option", "a token needs a name, such as robot-pc")
        token = f"umi_{secrets.token_urlsafe(32)}"
        self._store(self._file(token, "token"), f"{name}\n{kind}".strip())
        return token

    def holder_of(self, token: str) -> Holder | None:
        return _read_holder(self._file(token, "token"))

    def listing(self) -> dict[str, Holder]:
        """By a line that tells each from the others, and that `revoke` accepts."""
        holders = [h for file in self._folder.glob("*.token") if (h := _read_holder(file))]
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
            holder.file.unlink(missing_ok=True)
        sync(self._folder)  # or a power cut could pair them again
        return list(found)

    def _file(self, secret: str, kind: str) -> Path:
        digest = hashlib.sha256(secret.encode(errors="replace")).hexdigest()
        return self._folder / f"{digest}.{kind}"

    def _store(self, file: Path, text: str) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(file, text.encode(errors="replace"), mode=0o600)


def _read_holder(file: Path) -> Holder | None:
    try:
        name, _, kind = file.read_text("utf-8", errors="replace").partition("\n")
    except FileNotFoundError:
        return None
    return Holder(file, name, kind)


def _folded(text: str) -> str:
    return " ".join(text.split()).casefold()
