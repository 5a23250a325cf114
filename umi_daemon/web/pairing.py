"""Pairing codes and tokens, shared between `umi pair` and the server through a private folder.

Only hashes are stored, as file names, so neither side needs a lock. A token is revoked by
deleting its file.
"""

import hashlib
import secrets
from pathlib import Path

from umi_daemon.model.errors import NotFoundError
from umi_daemon.model.files import write_atomically

CODE_DIGITS = 8
CODE_LIFE_S = 600


class Pairings:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "pairing"

    def new_code(self, now_s: float) -> str:
        """A code that pairs one browser. It replaces any earlier one."""
        for earlier in self._folder.glob("*.code"):
            earlier.unlink()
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

    def new_token(self, holder: str) -> str:
        token = f"umi_{secrets.token_urlsafe(32)}"
        self._store(self._file(token, "token"), holder)
        return token

    def knows(self, token: str) -> bool:
        return self._file(token, "token").exists()

    def holders(self) -> dict[Path, str]:
        return {file: file.read_text("utf-8") for file in self._folder.glob("*.token")}

    def revoke(self, holder: str) -> None:
        files = [file for file, name in self.holders().items() if name == holder]
        if not files:
            raise NotFoundError("no_such_holder", f"nothing is paired as {holder!r}")
        for file in files:
            file.unlink()

    def _file(self, secret: str, kind: str) -> Path:
        digest = hashlib.sha256(secret.encode(errors="replace")).hexdigest()
        return self._folder / f"{digest}.{kind}"

    def _store(self, file: Path, text: str) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(file, text.encode(), mode=0o600)
