"""FTP, and FTPS with explicit TLS. FTP keeps no checksum, so every file is read back."""

import ftplib
import io
import socket
import ssl
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from uuid import uuid4

from umi_daemon.upload.destinations import FtpDestination
from umi_daemon.upload.failures import DestinationError, RefusedError
from umi_daemon.upload.remote import (
    ATTRIBUTES,
    BLOCK_BYTES,
    PART_SUFFIX,
    TIMEOUT_S,
    Advance,
    File,
    Remote,
    Write,
)

NO_SUCH_FILE = "550"
NOT_LOGGED_IN = "530"


class _Ftps(ftplib.FTP_TLS):
    """Resumes the control connection's TLS session for data, as vsftpd and FileZilla require."""

    def ntransfercmd(
        self, cmd: str, rest: int | str | None = None
    ) -> tuple[socket.socket, int | None]:
        plain, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        assert isinstance(self.sock, ssl.SSLSocket)
        session = self.sock.session
        return self.context.wrap_socket(plain, server_hostname=self.host, session=session), size


class Ftp(Remote):
    def __init__(self, destination: FtpDestination, location: str) -> None:
        self._destination = destination
        self._folder = PurePosixPath(destination.folder, location)
        self._made: set[PurePosixPath] = set()
        self._client: ftplib.FTP | None = None

    @property
    def _ftp(self) -> ftplib.FTP:
        return self._client or self._connect()

    def _connect(self) -> ftplib.FTP:
        destination = self._destination
        client = self._client = (
            _Ftps(context=ssl.create_default_context(cadata=destination.ca_certificate))
            if destination.kind == "ftps"
            else ftplib.FTP()
        )
        client.connect(destination.host, destination.port, TIMEOUT_S)
        if isinstance(client, _Ftps):
            try:
                client.auth()
            except ftplib.error_perm as error:
                raise RefusedError(f"the server does not offer TLS ({error})") from None
        client.login(destination.username, destination.password.get_secret_value())
        if isinstance(client, _Ftps):
            client.prot_p()
        client.voidcmd("TYPE I")
        return client

    def check(self) -> None:
        probe = self._folder / f"probe-{uuid4().hex}"
        self._make(self._folder)
        self._ftp.storbinary(f"STOR {probe}.part", io.BytesIO(b"probe"))
        self._ftp.rename(f"{probe}.part", str(probe))
        self._ftp.retrbinary(f"RETR {probe}", len)
        self._ftp.delete(str(probe))

    def present(self, names: Sequence[str]) -> set[str]:
        return {name for name in names if self._size(self._folder / name) is not None}

    def listing(self, folder: str) -> dict[str, str] | None:
        if (lines := self._lines("MLSD", folder)) is not None:
            return {name: facts for facts, _, name in (line.partition(" ") for line in lines)}
        if (lines := self._lines("LIST", folder)) is not None:  # none of our names has a space
            return {name: facts for facts, _, name in (line.rpartition(" ") for line in lines)}
        return None

    def attribute_files(self, folder: str, names: Sequence[str]) -> set[str]:
        lines = self._lines("MLSD", folder)
        if lines is None:  # vsftpd has no MLSD, and its other listings hide such files
            return super().attribute_files(folder, names)
        found = (line.partition(" ")[2] for line in lines)
        return {f"{folder}/{name}" for name in found if name.startswith(ATTRIBUTES)}

    def holds(self, file: File) -> bool:
        return self._size(self._folder / file.name) == file.size and super().holds(file)

    def part_name(self, name: str, sha256: str) -> str:
        """Named for its content, so that only the same file is ever continued."""
        return f"{name}.{sha256[:12]}{PART_SUFFIX}"

    def put(self, files: Sequence[File], advance: Advance) -> None:
        for file in files:
            path = self._folder / file.name
            self._make(path.parent)
            part = self._folder / self.part_name(file.name, file.sha256)
            sent = self._size(part) or 0
            advance(sent)
            with file.open() as source:
                source.seek(sent)
                command = f"{'APPE' if sent else 'STOR'} {part}"
                self._ftp.storbinary(command, source, BLOCK_BYTES, lambda b: advance(len(b)))
            self._replace(part, path)

    def rename(self, names: Mapping[str, str]) -> None:
        for old, new in names.items():
            self._make((self._folder / new).parent)
            self._replace(self._folder / old, self._folder / new)

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            self._ftp.delete(str(self._folder / name))

    def read(self, name: str, write: Write) -> bool:
        if self._size(self._folder / name) is None:
            return False
        self._ftp.retrbinary(f"RETR {self._folder / name}", write, BLOCK_BYTES)
        return True

    def meaning(self, error: BaseException) -> DestinationError | None:
        if not isinstance(error, ftplib.error_perm):
            return None
        what = "the login" if str(error).startswith(NOT_LOGGED_IN) else "a command"
        return RefusedError(f"the server refused {what} ({error})")

    def disconnect(self) -> None:
        if self._client:
            self._client.close()
        self._client = None
        self._made.clear()

    def _lines(self, command: str, folder: str) -> list[str] | None:
        """Of a listing, unless the server refuses it or says that it was cut short."""
        ftp, listing = self._ftp, io.BytesIO()
        with suppress(ftplib.error_perm, ftplib.error_temp):  # ProFTPD says 450 for no such folder
            if "truncated" not in ftp.retrbinary(
                f"{command} {self._folder / folder}", listing.write
            ):
                return listing.getvalue().decode(errors="replace").splitlines()
        return None

    def _size(self, path: PurePosixPath) -> int | None:
        ftp = self._ftp  # a refused login is no missing file
        try:
            return ftp.size(str(path))
        except ftplib.error_perm as error:
            if str(error).startswith(NO_SUCH_FILE):
                return None
            raise

    def _make(self, folder: PurePosixPath) -> None:
        ftp = self._ftp
        for step in reversed([folder, *folder.parents]):
            if step.name and step not in self._made:
                with suppress(ftplib.error_perm):  # it exists, or storing will say what is wrong
                    ftp.mkd(str(step))
                self._made.add(step)

    def _replace(self, part: PurePosixPath, path: PurePosixPath) -> None:
        try:
            self._ftp.rename(str(part), str(path))
        except ftplib.error_perm:
            if self._size(path) is None:
                raise
            self._ftp.delete(str(path))  # servers on Windows do not rename over a file
            self._ftp.rename(str(part), str(path))
