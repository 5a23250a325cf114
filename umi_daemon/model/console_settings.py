"""The settings that an administrator may make in the console, and the keys that they stand for.

None of them names a command or a file, or says who may reach the server.
"""

import ssl
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, StringConstraints, model_validator

from umi_daemon.model.addresses import Address
from umi_daemon.model.base import Identifier, Model
from umi_daemon.model.config import Url, VoiceConfig
from umi_daemon.model.invalid import WrongValueError
from umi_daemon.model.slots import GRIPPER_SLOTS
from umi_daemon.model.text import Text

# It is a host name too, and part of the hotspot's name, which has room for 32 bytes.
BackpackName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, pattern=r"^[A-Za-z0-9]([A-Za-z0-9-]{0,26}[A-Za-z0-9])?$"
    ),
]
HostName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True,
        to_lower=True,
        max_length=253,
        pattern=r"^[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*$|^[0-9A-Fa-f]*:[0-9A-Fa-f:]+$",
    ),
]
GripperSlot = Literal[
    "left_wrist",
    "left_tactile_left",
    "left_tactile_right",
    "right_wrist",
    "right_tactile_left",
    "right_tactile_right",
]


def _certificate(text: str) -> str:
    try:
        if "PRIVATE KEY" in text:
            raise ValueError
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ValueError, TypeError, ssl.SSLError):
        advice = Text("give the certificate alone, from its line -----BEGIN CERTIFICATE-----")
        raise ValueError(advice) from None
    return text


def _address(text: str) -> str:
    Address.parse(text)
    return text


Certificate = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=65536), AfterValidator(_certificate)
]
Account = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]+$")
]


class FleetSettings(Model):
    host: HostName
    port: int = Field(default=8883, ge=1, le=65535)
    username: Account | None = None
    password: Annotated[SecretStr, Field(min_length=1, max_length=1000)] | None = Field(
        default=None, description="Never shown. Left out, it stays as it is for the same broker"
    )
    tls: bool = True
    ca_certificate: Certificate | None = None
    accept_assignments: bool = False

    @model_validator(mode="after")
    def _can_connect(self) -> Self:
        if self.password and not self.username:
            raise WrongValueError("username", Text("fill it in"))
        if self.ca_certificate and not self.tls:
            raise WrongValueError("ca_certificate", Text("remove it, or switch encryption on"))
        return self


class CameraSettings(Model):
    """A USB camera by its serial, or a stream. With a stream, the serial is the name to record."""

    serial: Identifier | None = None
    url: Annotated[Url, AfterValidator(_address)] | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.serial or self.url):
            raise WrongValueError("serial", Text("fill it in"))
        return self


class ConsoleSettings(Model):
    """Null stands for the default."""

    name: BackpackName | None = Field(default=None, description="The `device_id`")
    host_names: Annotated[list[HostName], Field(max_length=20)] | None = None
    disk_limit_percent: Annotated[float, Field(gt=0, le=100)] | None = None
    prepared_cache_gb: Annotated[float, Field(gt=0, le=1_000_000)] | None = None
    sound_card: Identifier | None = Field(default=None, description="Its id in ALSA")
    export_workers: Annotated[int, Field(ge=1, le=256)] | None = None
    export_encoder: Annotated[Identifier, AfterValidator(str.lower)] | None = None
    prepare_between_takes: bool | None = None
    headset_announce: bool | None = None
    fleet: FleetSettings | None = None
    cameras: dict[GripperSlot, CameraSettings | None] = {}

    def entries(self) -> Iterator[tuple[str, Any]]:
        """Each setting that was given, by its name. Every slot's camera is a setting of its own."""
        for name in KEYS.keys() & self.model_fields_set:
            yield name, getattr(self, name)
        for slot, camera in self.cameras.items():
            yield f"cameras.{slot}", camera


# The key of the configuration that each stands for. A camera's has the setting's own name. `mqtt`
# is one key, so that the console can never send the file's password on other terms.
KEYS = {
    "name": "device_id",
    "host_names": "http.names",
    "disk_limit_percent": "disk.limit_percent",
    "prepared_cache_gb": "disk.prepared_cache_gb",
    "sound_card": "voice.player",
    "export_workers": "export.workers",
    "export_encoder": "export.encoder",
    "prepare_between_takes": "export.prepare_between_takes",
    "headset_announce": "headset.announce",
    "fleet": "mqtt",
}
NAMES = (*KEYS, *(f"cameras.{slot}" for slot in GRIPPER_SLOTS))


def key_of(name: str) -> str:
    return KEYS.get(name, name)


def as_configured(name: str, value: Any) -> Any:
    if name == "sound_card":
        return [*VoiceConfig().player, "-D", f"sysdefault:CARD={value}"]
    return with_secrets(value)


def with_secrets(value: Any) -> Any:
    """As plain values. A model's own dump hides passwords, and the private part of an address."""
    if isinstance(value, Model):
        return {key: with_secrets(each) for key, each in value if each is not None}
    return value.get_secret_value() if isinstance(value, SecretStr) else value
