"""The daemon's configuration file. Paths in it are relative to the file."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    SecretStr,
    StringConstraints,
    ValidationInfo,
    model_validator,
)

from umi_daemon.model.addresses import DUMPED_WITHOUT_SECRETS
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.slots import GRIPPER_SLOTS


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _not_blank(typed: object) -> object:
    """`Path` would take no text for the present folder."""
    if not str(typed).strip():
        raise ValueError("is empty")
    return typed


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path()
    return (folder / Path(str(path).strip()).expanduser()).absolute()


FilePath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(_beside_the_file)]
Host = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
Port = Annotated[int, Field(ge=0, le=65535)]
Url = Annotated[
    str,
    StringConstraints(strip_whitespace=True, pattern=r"^(?i:https?)://\P{C}+$", max_length=2000),
    DUMPED_WITHOUT_SECRETS,
]


class HttpConfig(Model):
    host: Host = "127.0.0.1"
    port: Port = 8080
    pairing: bool = False  # required on any address but loopback
    names: list[Host] = []  # host names by which browsers reach this machine

    @model_validator(mode="after")
    def _closed_until_paired(self) -> Self:
        if not (self.pairing or is_loopback(self.host)):
            raise ValueError(f"host {self.host} is not loopback, so it needs pairing = true")
        return self

    @property
    def url(self) -> str:
        """Where this machine itself finds the server."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return self.url_at(host)

    @property
    def public_url(self) -> str:
        """Where a tablet finds it."""
        if self.names:
            return self.url_at(self.names[0])
        listens_everywhere = self.url != self.url_at(self.host)
        return self.url_at(f"{socket.gethostname()}.local") if listens_everywhere else self.url

    def url_at(self, host: str) -> str:
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


class DiskConfig(Model):
    limit_percent: Annotated[float, Field(gt=0, le=100)] = 80
    prepared_cache_gb: PositiveFloat = 100


class HeadsetConfig(Model):
    host: Host = "127.0.0.1"
    port: Port = 63901
    video_port: Port = 0  # for H.264; 0 takes any free port
    announce: bool = False  # broadcast `host` to headsets that look for one


class GrippersConfig(Model):
    ports: list[FilePath] = []  # serial ports to use instead of those found on USB


class CameraConfig(Model):
    """Overrides discovery for one slot: by a stream's `url`, a `device` node, or `serial` alone."""

    url: Url | None = Field(default=None, repr=False)
    device: FilePath | None = None
    serial: Identifier | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.url and self.device:
            raise ValueError("give url or device, not both")
        if not (self.url or self.device or self.serial):
            raise ValueError("needs url, device or serial")
        return self


class VoiceConfig(Model):
    player: Annotated[list[str], Field(min_length=1)] = ["aplay", "-q"]  # is given a WAV file


class ExportConfig(Model):
    workers: Annotated[int, Field(ge=1, le=256)] | None = None  # by default, one per core
    prepare_between_takes: bool = True
    encoder: Identifier = "auto"


class MqttConfig(Model):
    host: Host
    port: Port = 1883
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    accept_assignments: bool = False


class ServerConfig(Model):
    """What `umi pair` needs of a daemon's or a fleet ledger's configuration."""

    model_config = ConfigDict(extra="ignore")

    data_dir: FilePath
    http: HttpConfig = HttpConfig()


class Config(Model):
    data_dir: FilePath
    calibration_dir: FilePath | None = None  # by default, `calibration` in the data folder
    device_id: Identifier = Field(default_factory=socket.gethostname)
    http: HttpConfig = HttpConfig()
    disk: DiskConfig = DiskConfig()
    headset: HeadsetConfig = HeadsetConfig()
    grippers: GrippersConfig = GrippersConfig()
    cameras: dict[Host, CameraConfig] = {}
    voice: VoiceConfig = VoiceConfig()
    export: ExportConfig = ExportConfig()
    mqtt: MqttConfig | None = None

    @model_validator(mode="after")
    def _cameras_name_slots(self) -> Self:
        for slot in self.cameras.keys() - set(GRIPPER_SLOTS):
            raise ValueError(f"cameras.{slot}: no such slot; use {', '.join(GRIPPER_SLOTS)}")
        return self

    @property
    def calibration_folder(self) -> Path:
        return self.calibration_dir or self.data_dir / "calibration"
