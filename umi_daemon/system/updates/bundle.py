"""An update bundle: a head of three lines, and then the payload.

    UMI-BUNDLE-1
    the manifest, as JSON
    an Ed25519 signature of the two lines above, in Base64
    a version folder, as a tar compressed with zstd

So the head alone tells whether a bundle is trusted and fits, and nothing that is not signed is ever
parsed or unpacked.
"""

import hashlib
import shutil
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Annotated

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import Field, ValidationError

from umi_daemon.model.errors import invalid_file
from umi_daemon.model.files import replacing
from umi_daemon.system.programs import run
from umi_daemon.system.updates.places import Build, read_build
from umi_daemon.system.updates.reasons import Reason, UpdateError

SUFFIX = ".umi"
FIRST_LINE = b"UMI-BUNDLE-1"
MAX_HEAD_BYTES = 4096
MAX_PAYLOAD_BYTES = 2 * 1024**3  # well within what FAT32 holds in one file
BLOCK_BYTES = 4096
PIECE_BYTES = 1024 * 1024


class Manifest(Build):
    payload_bytes: Annotated[int, Field(gt=0, le=MAX_PAYLOAD_BYTES)]
    payload_sha256: str
    unpacked_bytes: int

    @property
    def build(self) -> Build:
        return Build(**self.model_dump())


@dataclass(frozen=True)
class Head:
    manifest: Manifest
    size: int  # in bytes, and so where the payload begins

    @property
    def bundle_bytes(self) -> int:
        return self.size + self.manifest.payload_bytes


def verify_head(start: bytes, keys: Sequence[Ed25519PublicKey]) -> Head:
    """`start` is the first `MAX_HEAD_BYTES` of a file, or all of a shorter one."""
    if not keys:
        raise UpdateError(Reason.NO_KEYS)
    *lines, _ = start[:MAX_HEAD_BYTES].split(b"\n", 3)
    if len(lines) < 3 or lines[0] != FIRST_LINE:
        raise UpdateError(Reason.NOT_A_BUNDLE)
    _, manifest, signature = lines
    if not any(_is_signed_by(key, _signed_lines(manifest), signature) for key in keys):
        raise UpdateError(Reason.UNSIGNED)
    try:
        return Head(Manifest.model_validate_json(manifest), sum(len(line) + 1 for line in lines))
    except ValidationError:
        raise UpdateError(Reason.NOT_A_BUNDLE) from None


def _signed_lines(manifest: bytes) -> bytes:
    return b"%s\n%s\n" % (FIRST_LINE, manifest)


def _is_signed_by(key: Ed25519PublicKey, signed: bytes, signature: bytes) -> bool:
    with suppress(InvalidSignature, ValueError):
        key.verify(b64decode(signature), signed)
        return True
    return False


class PayloadCheck:
    """Compares a payload with its manifest as it passes."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._digest = hashlib.sha256()
        self._size = 0

    def add(self, piece: bytes) -> None:
        self._size += len(piece)
        if self._size > self._manifest.payload_bytes:
            raise UpdateError(Reason.DAMAGED_BUNDLE, self._manifest.version)
        self._digest.update(piece)

    def finish(self) -> None:
        if self._digest.hexdigest() != self._manifest.payload_sha256:
            raise UpdateError(Reason.DAMAGED_BUNDLE, self._manifest.version)


def copy_payload(bundle: IO[bytes], head: Head, copy: Path) -> None:
    """What is checked is what is written, so it does not matter who changes `bundle` meanwhile."""
    check = PayloadCheck(head.manifest)
    bundle.seek(head.size)
    with copy.open("xb") as file:
        while piece := bundle.read(PIECE_BYTES):
            check.add(piece)
            file.write(piece)
    check.finish()


def unpack(payload: Path, folder: Path) -> None:
    """The files become the unpacker's own, with no special bits, and are on the disk afterwards."""
    folder.mkdir()
    ours = ("--no-same-owner", "--no-same-permissions")
    run("tar", "--extract", "--zstd", *ours, "--file", payload, "--directory", folder)
    run("sync", "--file-system", folder)


def write_bundle(folder: Path, key: Ed25519PrivateKey, out: Path) -> Manifest:
    build = read_build(folder)
    if not (folder / "bin/python").is_symlink() and not (folder / "bin/python").exists():
        raise invalid_file(folder, "not a version folder, as it has no bin/python")
    if out.resolve().is_relative_to(folder.resolve()):
        raise invalid_file(out, "lies inside the version folder; write it elsewhere")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=out.parent) as payload:
        _pack(folder, payload)
        payload.seek(0)
        manifest = Manifest(
            **build.model_dump(),
            payload_sha256=hashlib.file_digest(payload, "sha256").hexdigest(),
            payload_bytes=payload.tell(),
            unpacked_bytes=sum(path.lstat().st_size + BLOCK_BYTES for path in folder.rglob("*")),
        )
        signed = _signed_lines(manifest.model_dump_json().encode())
        payload.seek(0)
        with replacing(out) as file:
            file.write(signed + b64encode(key.sign(signed)) + b"\n")
            shutil.copyfileobj(payload, file, PIECE_BYTES)
    return manifest


def _pack(folder: Path, payload: IO[bytes]) -> None:
    alike = ("--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=u+rw,go=rX")
    compressed = "--use-compress-program=zstd --threads=0"
    run("tar", "--create", *alike, compressed, "--directory", folder, ".", into=payload)
