"""The daemon's configuration file. Paths in it are relative to the file."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    SecretStr,
    StringConstraints,
    ValidationInfo,
    model_validator,
)

from umi_daemon.model.addresses import DUMPED_WITHOUT_SECRETS
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.paths import expand_home
from umi_daemon.model.slots import GRIPPER_SLOTS


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _as_typed(typed: object) -> object:
    if not isinstance(typed, str | Path):
        return typed
    if not (text := str(typed).strip()):  # which `Path` would take for the present folder
        raise ValueError("is empty")
    return expand_home(text)


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path()
    return (folder / path).absolute()


FilePath = Annotated[Path, BeforeValidator(_as_typed), AfterValidator(_beside_the_file)]
Host = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
Port = Annotated[int, Field(ge=0, le=65535)]
Url = Annotated[
    str,
    StringConstraints(strip_whitespace=True, pattern=r"^(?i:https?)://\P{C}+$", max_length=2000),
    DUMPED_WITHOUT_SECRETS,
]


class HttpConfig(Model):
    host: Host = Field(default="127.0.0.1", description="The address of the console and the API")
    port: Port = Field(default=8080, description="The port of the console and the API")
    pairing: bool = Field(
        default=False,
        description="Admit only paired browsers and tokens. Needed on all but loopback",
    )
    redirect_port: Port | None = Field(
        default=None, description="A port, such as 80, that sends browsers on to the console"
    )
    names: list[Host] = Field(
        default=[], description="Host names by which browsers reach this machine"
    )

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
    limit_percent: float = Field(
        default=80, gt=0, le=100, description="No take starts on a disk this full"
    )
    prepared_cache_gb: PositiveFloat = Field(
        default=100, description="Room for episodes that are transcoded ahead of an export"
    )


class HeadsetConfig(Model):
    host: Host | Annotated[list[Host], Field(min_length=1)] = Field(
        default="127.0.0.1", description="This machine on the headset's network: one or a list"
    )
    port: Port = Field(default=63901, description="The port that the headset's app dials")
    video_port: Port = Field(default=0, description="Where H.264 arrives; 0 takes any free port")
    announce: bool = Field(default=False, description="Broadcast the address to headsets")

    @property
    def hosts(self) -> list[str]:
        return [self.host] if isinstance(self.host, str) else self.host


class NetworkConfig(Model):
    manage: bool = Field(
        default=False, description="Offer a hotspot, and let the console change the network"
    )


class GrippersConfig(Model):
    ports: list[FilePath] = Field(default=[], description="Serial ports, instead of those on USB")


class CameraConfig(Model):
    """Overrides discovery for one slot: by a stream's `url`, a `device` node, or `serial` alone."""

    url: Url | None = Field(default=None, repr=False, description="An MJPEG stream, on HTTP(S)")
    device: FilePath | None = Field(default=None, description="A V4L2 node, best by id or path")
    serial: Identifier | None = Field(
        default=None, description="Alone, the USB camera to use. Otherwise, the name to record"
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.url and self.device:
            raise ValueError("give url or device, not both")
        if not (self.url or self.device or self.serial):
            raise ValueError("needs url, device or serial")
        return self


class VoiceConfig(Model):
    player: list[str] = Field(
        default=["aplay", "-q"], min_length=1, description="A command that plays a WAV file"
    )


class ExportConfig(Model):
    workers: Annotated[int, Field(ge=1, le=256)] | None = Field(
        default=None, description="Transcoding processes. By default, one for each core"
    )
    prepare_between_takes: bool = Field(
        default=True, description="Transcode saved episodes while nothing is being recorded"
    )
    encoder: Annotated[Identifier, AfterValidator(str.lower)] = Field(
        default="auto", description="A video encoder's name, or auto"
    )


class MqttConfig(Model):
    host: Host = Field(description="The fleet's MQTT broker")
    port: Port = Field(default=1883, description="The broker's port")
    username: str | None = Field(default=None, description="The device_id, or the ledger's name")
    password: SecretStr | None = Field(default=None, description="That account's password")
    tls: bool = Field(
        default=False, description="Encrypt. Must be stated if a password leaves this machine"
    )
    ca_file: FilePath | None = Field(
        default=None, description="Trusted instead of the system's authorities"
    )
    ca_certificate: str | None = Field(default=None, description="The same, as the file's text")
    cert_file: FilePath | None = Field(default=None, description="A client certificate")
    key_file: FilePath | None = Field(default=None, description="That certificate's key")
    accept_assignments: bool = Field(default=False, description="Create the tasks of campaigns")


class Config(Model):
    data_dir: FilePath = Field(
        description="The data folder: episodes, catalog and caches. With a `state_dir` it may be "
        "left out, and the console then chooses the disk"
    )
    state_dir: FilePath | None = Field(
        default=None,
        description="What stays with the backpack when its data disk changes: settings, pairings, "
        "destinations and logs. By default, the data folder",
    )
    calibration_dir: FilePath | None = Field(
        default=None, description="By default, `calibration` in the state folder"
    )
    device_id: Identifier = Field(
        default_factory=socket.gethostname,
        description="This backpack's name in episodes, uploads and MQTT. By default, the host name",
    )
    http: HttpConfig = HttpConfig()
    disk: DiskConfig = DiskConfig()
    headset: HeadsetConfig = HeadsetConfig()
    network: NetworkConfig = NetworkConfig()
    grippers: GrippersConfig = GrippersConfig()
    cameras: dict[Host, CameraConfig] = Field(
        default={}, description="By slot, the cameras that are not to be found automatically"
    )
    voice: VoiceConfig = VoiceConfig()
    export: ExportConfig = ExportConfig()
    mqtt: MqttConfig | None = None

    @model_validator(mode="before")
    @classmethod
    def _data_beside_the_state(cls, keys: object) -> object:
        if isinstance(keys, dict) and "state_dir" in keys:
            return {"data_dir": keys["state_dir"], **keys}
        return keys

    @model_validator(mode="after")
    def _cameras_name_slots(self) -> Self:
        for slot in self.cameras.keys() - set(GRIPPER_SLOTS):
            raise ValueError(f"cameras.{slot}: no such slot; use {', '.join(GRIPPER_SLOTS)}")
        return self

    @property
    def state_folder(self) -> Path:
        return self.state_dir or self.data_dir

    @property
    def calibration_folder(self) -> Path:
        return self.calibration_dir or self.state_folder / "calibration"
