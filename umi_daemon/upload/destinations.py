"""Named places to upload to, and the file that holds their secrets.

A secret is excluded from every dump of its model, so no answer or log line can carry one. Only
`DestinationStore` writes them, to a file that its owner alone can read.

A new kind is a model here, listed in `Destination`, and its `Remote` in a module of `kinds/`.
"""

import hashlib
import json
import ssl
import threading
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, RootModel, SecretStr, StringConstraints

from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.errors import ConflictError, NotFoundError
from umi_daemon.model.files import read_json, write_atomically
from umi_daemon.model.text import Text

MAX_DESTINATIONS = 100


def _printable(secret: SecretStr) -> SecretStr:
    if not secret.get_secret_value().isprintable():
        raise ValueError(Text("remove its line breaks and other control characters"))
    return secret


def _inside(folder: str) -> str:
    parts = [part for part in folder.replace("\\", "/").split("/") if part not in ("", ".")]
    if ".." in parts or not folder.isprintable():
        raise ValueError(Text("give a folder with no '..' and no control characters"))
    return "/".join(parts)


def _bare_url(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")) or set(url) & set("@?# \t\r\n"):
        message = Text("give an http:// or https:// address with no password or query in it")
        raise ValueError(message)
    return url.rstrip("/")


def _certificates(pem: str) -> str:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, TypeError, ValueError):
        message = Text("paste a whole certificate in PEM form, from its BEGIN line to its END line")
        raise ValueError(message) from None
    return pem


def _kind_in_any_case(settings: object) -> object:
    """As other choices are. The kind picks the model, so it is read before any field."""
    if isinstance(settings, dict) and isinstance(kind := settings.get("kind"), str):
        return settings | {"kind": kind.strip().lower()}
    return settings


Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
Word = Annotated[Line, StringConstraints(pattern=r"^[^\x00-\x1f]+$")]
Endpoint = Annotated[Line, AfterValidator(_bare_url)]
Subfolder = Annotated[Line, AfterValidator(_inside)]
Pem = Annotated[str, StringConstraints(max_length=65536), AfterValidator(_certificates)]
Password = Annotated[SecretStr, Field(max_length=4096), AfterValidator(_printable)]
# A pasted token often brings a space or a line end along. A password may really end in a space.
Token = Annotated[
    SecretStr,
    Field(min_length=1, max_length=4096),
    BeforeValidator(lambda typed: typed.strip() if isinstance(typed, str) else typed),
    AfterValidator(_printable),
]


class BaseDestination(Model):
    remote: ClassVar[str]  # its `Remote` in `kinds/`, by name, as client libraries load slowly

    name: Identifier = Field(description="What commands and projects call it")

    @property
    def place(self) -> str:
        """Changes with the address, so that no upload to the old one is believed of the new."""
        address = self.model_dump_json(exclude={"name", "private", "ca_certificate", "kind"})
        return hashlib.sha256(address.encode()).hexdigest()[:12]

    @property
    def publishes(self) -> bool:
        """Whether its owner has chosen that strangers may read what goes there."""
        return False

    @property
    def secrets(self) -> dict[str, str]:
        return {key: v.get_secret_value() for key, v in self if isinstance(v, SecretStr)}


class HubDestination(BaseDestination):
    """Each dataset becomes a repository of `namespace`, a user or an organisation."""

    namespace: Identifier = Field(description="The owner: a user or an organisation")
    token: Token = Field(exclude=True, description="An access token that may write there")
    private: bool = Field(default=True, description="False also allows public repositories")

    @property
    def publishes(self) -> bool:
        return not self.private


class HuggingFaceDestination(HubDestination):
    remote = "huggingface:HuggingFace"

    kind: Literal["huggingface"]
    endpoint: Endpoint = Field(default="https://huggingface.co", description="The hub's address")


class ModelScopeDestination(HubDestination):
    remote = "modelscope:ModelScope"

    kind: Literal["modelscope"]
    endpoint: Endpoint = Field(default="https://modelscope.cn", description="The hub's address")


class S3Destination(BaseDestination):
    remote = "s3:S3"

    kind: Literal["s3"]
    endpoint: Endpoint = Field(examples=["https://s3.lab.example"], description="The store's URL")
    region: Identifier = Field(default="us-east-1", description="The bucket's region")
    bucket: Identifier = Field(description="A bucket that exists")
    folder: Subfolder = Field(default="", description="A prefix for all keys")
    access_key: Token = Field(exclude=True, description="The key's id")
    secret_key: Token = Field(exclude=True, description="The key's secret")
    virtual_hosts: bool = Field(default=False, description="Put the bucket in the host name")


class FtpDestination(BaseDestination):
    remote = "ftp:Ftp"

    kind: Literal["ftp", "ftps"]
    host: Line = Field(
        pattern="^[\\w.-]+$|^[0-9A-Fa-f:]+$", examples=["nas.lab.example"], description="The server"
    )
    port: int = Field(default=21, ge=1, le=65535, description="The server's port")
    username: Word = Field(description="The account")
    password: Password = Field(exclude=True, description="That account's password")
    folder: Subfolder = Field(default="", description="Under the folder that the login lands in")
    ca_certificate: Pem | None = Field(
        default=None, description="PEM text to trust instead of the system's authorities"
    )


class FolderDestination(BaseDestination):
    remote = "folder:Folder"

    kind: Literal["folder"]
    mount_point: Line = Field(
        pattern="^/[^\\x00-\\x1f]*$",
        examples=["/media/usb"],
        description="Where the disk or share must be mounted",
    )
    folder: Subfolder = Field(default="", description="A folder on that disk")


Destination = Annotated[
    HuggingFaceDestination
    | ModelScopeDestination
    | S3Destination
    | FtpDestination
    | FolderDestination,
    Field(discriminator="kind"),
    BeforeValidator(_kind_in_any_case),
]


class AnyDestination(RootModel[Destination]):
    """A destination of whichever kind. Its secrets go in, and never come out."""


class _Stored(Model):
    destinations: list[Destination]


class DestinationStore:
    """Blocking and thread-safe. Its file lies in the state folder, which may hold takes too."""

    def __init__(self, path: Path, data_dir: Path | None = None) -> None:
        self._path = path
        self._own_folders = (path.parent, data_dir or path.parent)
        self._lock = threading.Lock()

    def all(self) -> list[Destination]:
        return read_json(self._path, _Stored).destinations if self._path.exists() else []

    def get(self, name: str) -> Destination:
        for destination in self.all():
            if destination.name == name:
                return destination
        message = Text("There is no destination named {name!r}", name=name)
        raise NotFoundError("destination_not_found", message)

    def get_writable(self, name: str) -> Destination:
        """One that was saved may have come to lie in the data folder, by a link or a move."""
        destination = self.get(name)
        self._require_outside_data_folder(destination)
        return destination

    def save(self, destination: Destination) -> None:
        """Adds a destination, or replaces the one of the same name."""
        self._require_outside_data_folder(destination)
        with self._lock:
            others = [other for other in self.all() if other.name != destination.name]
            if len(others) >= MAX_DESTINATIONS:
                message = Text(
                    "There are {most} destinations already; remove one", most=MAX_DESTINATIONS
                )
                raise ConflictError("too_many_destinations", message)
            self._write([*others, destination])

    def remove(self, name: str) -> None:
        with self._lock:
            unwanted = self.get(name)
            self._write([other for other in self.all() if other != unwanted])

    def _require_outside_data_folder(self, destination: Destination) -> None:
        """The daemon clears parts of that folder out, and a copy there shares its fate."""
        if not isinstance(destination, FolderDestination):
            return
        folder = Path(destination.mount_point, destination.folder)
        if any(folder.resolve().is_relative_to(own.resolve()) for own in self._own_folders):
            message = Text(
                "{name}: {folder} is inside the data folder; choose another disk",
                name=destination.name,
                folder=folder,
            )
            raise ConflictError("destination_in_data_folder", message)

    def _write(self, destinations: list[Destination]) -> None:
        by_name = sorted(destinations, key=lambda destination: destination.name)
        entries = [entry.model_dump(mode="json") | entry.secrets for entry in by_name]
        content = json.dumps({"destinations": entries}, indent=2) + "\n"
        write_atomically(self._path, content.encode(), mode=0o600)
