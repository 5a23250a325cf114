"""Ed25519 keys, as the PEM files that OpenSSL also reads and writes."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from umi_daemon.model.errors import InvalidInputError, invalid_file
from umi_daemon.model.files import sync, write_atomically

MAX_KEY_BYTES = 16 * 1024

log = logging.getLogger(__name__)


def make_key_pair(private_file: Path, public_file: Path) -> None:
    for path in (private_file, public_file):
        if os.path.lexists(path):
            raise invalid_file(path, "exists already, and a key is never overwritten")
    key = Ed25519PrivateKey.generate()
    with open(private_file, "xb", opener=partial(os.open, mode=0o600)) as file:
        file.write(key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()))
    sync(private_file)
    sync(private_file.parent)
    public = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    write_atomically(public_file, public)


def read_private_key(path: Path, ask_passphrase: Callable[[], str]) -> Ed25519PrivateKey:
    content = _read(path)
    passphrase = ask_passphrase().encode() if b"ENCRYPTED" in content else None
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        if isinstance(key := pem.load_pem_private_key(content, passphrase), Ed25519PrivateKey):
            return key
    problem = "not a private Ed25519 key; give the .key file of `umi update keygen`"
    raise invalid_file(path, problem if passphrase is None else f"wrong passphrase, or {problem}")


def read_public_key(path: Path) -> Ed25519PublicKey:
    content = _read(path)
    with suppress(ValueError, UnsupportedAlgorithm):
        key = pem.load_pem_public_key(content)
        if isinstance(key, Ed25519PublicKey) and b"PRIVATE" not in content:
            return key
    raise invalid_file(path, "not a public Ed25519 key; give the .pub file of `umi update keygen`")


def trusted_keys(folder: Path) -> list[Ed25519PublicKey]:
    keys = []
    for path in sorted(folder.glob("*.pub")):
        try:
            keys.append(read_public_key(path))
        except (InvalidInputError, OSError) as error:  # the others must go on working
            log.warning("%s", error)
    return keys


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_KEY_BYTES).removeprefix(b"\xef\xbb\xbf")
