"""What the network tells the console and the voice, and what may be asked of it."""

from dataclasses import dataclass
from enum import StrEnum
from ipaddress import IPv4Address, IPv4Interface
from string import hexdigits
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from umi_daemon.model.base import Choice, Model
from umi_daemon.model.invalid import FILL_IN, WrongValueError
from umi_daemon.model.text import Text, Translated
from umi_daemon.system.network import ssids, subnets

MAX_PASSWORD = 63  # WPA2's limits
MIN_PASSWORD = 8
MIN_HOTSPOT_PASSWORD = 12  # anybody nearby can record a handshake, and guess at leisure


class LinkRole(Choice):
    """What a link is for."""

    SITE = "site"  # the site's network, by cable or Wi-Fi
    HOTSPOT = "hotspot"
    HEADSET = "headset"
    TETHER = "tether"  # a tablet on a USB cable, which gives the backpack an address
    TABLET = "tablet"  # a tablet on an Ethernet cable, which gets one from the backpack


class LinkState(StrEnum):
    UNMANAGED = "unmanaged"  # NetworkManager was told to leave it alone
    UNAVAILABLE = "unavailable"  # no cable, or a radio that is switched off
    IDLE = "idle"
    CONNECTING = "connecting"
    CONNECTED = "connected"


class WifiSecurity(Choice):
    OPEN = "open"
    WPA2 = "wpa2"
    WPA3 = "wpa3"
    UNSUPPORTED = "unsupported"  # WEP, or a login with a user name


class WifiBand(Choice):
    GHZ_2 = "2.4"
    GHZ_5 = "5"


class NetworkChangeKind(StrEnum):
    JOIN = "join"
    FORGET = "forget"
    WIRED = "wired"
    HOTSPOT = "hotspot"


class ChangeState(StrEnum):
    TRYING = "trying"
    WAITING = "waiting"  # for a browser to confirm it
    KEPT = "kept"
    UNDONE = "undone"


class NetworkRemark(Translated):
    code: str
    message: str


class NetworkChange(Model):
    id: str
    kind: NetworkChangeKind
    link: str
    state: ChangeState
    seconds_left: float | None = Field(default=None, description="While it is waiting")
    reason: NetworkRemark | None = Field(default=None, description="Why it was undone")


class NetworkLink(Model):
    name: str
    wireless: bool
    usb: bool
    role: LinkRole
    roles: list[LinkRole] = Field(description="Those that `PUT /network/wired/{link}` accepts")
    state: LinkState
    addresses: list[str] = Field(description="As in 192.168.1.20/24")
    gateway: str | None
    dns: list[str]
    static: bool
    ssid: str | None
    signal_percent: int | None


class Hotspot(Model):
    ssid: str
    next_ssid: str | None = Field(description="Its name from its next start, after a renaming")
    address: str
    link: str
    up: bool
    enabled: bool
    band: WifiBand
    bands: list[WifiBand]
    shares_radio: bool = Field(description="It gives way to a joined network")


class WifiNetwork(Model):
    ssid: str
    ssid_hex: str
    security: WifiSecurity
    signal_percent: int | None = Field(description="Null for a saved one that is out of sight")
    saved: bool
    connected: bool


class NetworkState(Model):
    unavailable: NetworkRemark | None = Field(
        description="Why the network cannot be changed from here"
    )
    device_id: str
    local_name: str | None = Field(default=None, description="NAME.local, as Avahi holds it")
    links: list[NetworkLink] = []
    arrived_by: str | None = Field(default=None, description="The link of this very request")
    hotspot: Hotspot | None = None
    wifi: list[WifiNetwork] = Field(default=[], description="Those saved, and those last seen")
    scanning: bool = False
    change: NetworkChange | None = Field(default=None, description="The latest")
    warnings: list[NetworkRemark] = []


@dataclass(frozen=True)
class HotspotAccess:
    name: str
    password: SecretStr
    address: str


@dataclass(frozen=True)
class WayIn:
    """What somebody at the rig needs to reach the console."""

    hotspot: HotspotAccess | None  # None while it is down
    addresses: list[str]  # on the other links, the likeliest first
    local_name: str | None
    can_call_hotspot: bool


def _an_address(typed: object) -> IPv4Address:
    try:
        address = IPv4Address(str(typed).strip())
    except ValueError:
        raise ValueError(Text("give four numbers with dots, as in 192.168.1.20")) from None
    first_number = address.packed[0]
    if first_number in (0, 127) or first_number >= 224:
        raise ValueError(Text("give an address that a computer on a network can have"))
    return address


def _hotspot_password(password: SecretStr) -> SecretStr:
    typed = password.get_secret_value()
    if not (
        MIN_HOTSPOT_PASSWORD <= len(typed) <= MAX_PASSWORD
        and typed.isascii()
        and typed.isprintable()
    ):
        advice = Text(
            "use {least} to {most} English letters, digits or signs",
            least=MIN_HOTSPOT_PASSWORD,
            most=MAX_PASSWORD,
        )
        raise ValueError(advice)
    return password


Address = Annotated[IPv4Address, BeforeValidator(_an_address)]


class Changing(Model):
    confirm_within_s: Annotated[float, Field(ge=5, le=900)] | None = Field(
        default=None, description="By default 120 for a cable, and 300 for Wi-Fi"
    )


class NamedWifi(Changing):
    ssid: str | None = Field(default=None, max_length=200)
    ssid_hex: str | None = Field(
        default=None, max_length=200, description="Instead, as the list of networks gives it"
    )

    @model_validator(mode="after")
    def _names_one_network(self) -> Self:
        if self.ssid is not None and self.ssid_hex is not None:
            raise WrongValueError("ssid", Text("give the name or its bytes, not both"))
        try:
            length = len(self.name)
        except ValueError:
            raise WrongValueError("ssid_hex", Text("give pairs of hexadecimal digits")) from None
        if not length:
            raise WrongValueError("ssid", FILL_IN)
        if length > ssids.MAX_BYTES:
            raise WrongValueError("ssid", Text("a network's name has at most 32 bytes"))
        return self

    @property
    def name(self) -> bytes:
        return self.ssid.encode() if self.ssid else bytes.fromhex(self.ssid_hex or "")


class JoinWifi(NamedWifi):
    password: SecretStr | None = Field(
        default=None, description="Not for an open network, or one that is saved"
    )
    security: WifiSecurity | None = Field(default=None, description="By default, as it was seen")
    hidden: bool = Field(default=False, description="It does not announce its name")

    @model_validator(mode="after")
    def _password_could_be_right(self) -> Self:
        typed = self.password.get_secret_value() if self.password else ""
        if typed and self.security is WifiSecurity.OPEN:
            raise WrongValueError("password", Text("leave it empty for an open network"))
        if "\0" in typed or len(typed.encode()) > 128:
            raise WrongValueError("password", Text("leave out any unusual characters"))
        return self


def suits_wpa2(password: str) -> bool:
    is_raw_key = len(password) == 64 and set(password) <= set(hexdigits)
    return is_raw_key or MIN_PASSWORD <= len(password.encode()) <= MAX_PASSWORD


class StaticAddress(Model):
    address: Address
    prefix: Annotated[int, Field(ge=8, le=30)] = Field(
        default=24, description="24 stands for the mask 255.255.255.0"
    )
    gateway: Address | None = None
    dns: list[Address] = Field(default=[], max_length=3)

    @property
    def interface(self) -> IPv4Interface:
        return IPv4Interface((self.address, self.prefix))

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        network = self.interface.network
        ends = (network.network_address, network.broadcast_address)
        if self.address in ends:
            advice = Text("it is the first or last address of its subnet; choose one between them")
            raise WrongValueError("address", advice)
        for own in subnets.OWN:
            if network.overlaps(own.network):
                advice = Text(
                    "the backpack uses {subnet} for its own links; choose another subnet",
                    subnet=own.network,
                )
                raise WrongValueError("address", advice)
        if self.gateway and (self.gateway not in network or self.gateway in (*ends, self.address)):
            advice = Text("give another address within {subnet}", subnet=network)
            raise WrongValueError("gateway", advice)
        return self


class WiredChoice(Changing):
    role: LinkRole = LinkRole.SITE
    static: StaticAddress | None = Field(default=None, description="For a site. Null is DHCP")

    @model_validator(mode="after")
    def _only_a_site_is_static(self) -> Self:
        if self.static and self.role is not LinkRole.SITE:
            raise WrongValueError("static", Text("give it only for the site's network"))
        return self


class HotspotChoice(Changing):
    """Fields that are left out stay as they are."""

    password: Annotated[SecretStr, AfterValidator(_hotspot_password)] | None = None
    band: WifiBand | None = None
    enabled: bool | None = Field(default=None, description="If not, it starts only when called")


class ScanChoice(Model):
    pause_hotspot: bool = Field(
        default=False, description="Most radios cannot scan while they are the hotspot"
    )
