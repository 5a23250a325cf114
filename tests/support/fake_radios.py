"""A NetworkManager with radios, as the far end of the bus's socket.

The real one needs kernel radios, so it judges Wi-Fi only in the guest of `make test-system`. This
one runs on the test's loop, so minutes pass in virtual time. It is the least helpful that the real
one can be: it joins nothing by itself, and a hotspot cannot scan.
"""

import asyncio
import io
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import count

from dbus_fast import Message, Variant, unpack_variants
from dbus_fast._private.unmarshaller import Unmarshaller

NM = "org.freedesktop.NetworkManager"
ROOT = "/org/freedesktop/NetworkManager"
IDLE, CONNECTING, CONNECTED, FAILED = 30, 50, 100, 120
KEYS = {None: 0, "wpa-psk": 0x188, "sae": 0x488, "wpa-eap": 0x288}
CONNECT_S, SCAN_S = 2, 3


@dataclass
class AccessPoint:
    password: str | None = None
    keys: str | None = "wpa-psk"
    hidden: bool = False
    lease: str | None = "10.1.0.50"


@dataclass
class Radio:
    name: str
    state: int = IDLE
    profile: str | None = None
    activation: str = "/"
    address: str | None = None
    seen: list = field(default_factory=list)
    last_scan: int = -1
    connecting: asyncio.TimerHandle | None = None


class FakeRadios:
    def __init__(self, *names):
        self.air = {}  # access points, by name
        self.allows_5_ghz = True
        self.radios = {f"{ROOT}/Devices/{name}": Radio(name) for name in names}
        self.profiles, self.on_disk, self.checkpoints = {}, set(), {}
        self.started = []  # the name of each network that a radio was told to join or to be
        self.host_name = "debian"
        self._numbers, self._writers = count(1), set()

    def on(self, name):
        """The Wi-Fi settings, in one table, that this radio is up with. Empty if it is not."""
        radio = self.radios[f"{ROOT}/Devices/{name}"]
        return self._wifi(radio.profile) if radio.state == CONNECTED else {}

    def stored(self):
        return {(wifi := self._wifi(path))["ssid"]: wifi.get("psk") for path in self.on_disk}

    def switch_off(self, ssid):
        del self.air[ssid]
        for path, radio in self.radios.items():
            if self.on(radio.name).get("ssid") == ssid:
                self._leave(path, 53)

    @asynccontextmanager
    async def serving(self, socket):
        async with await asyncio.start_unix_server(self._talk, socket):
            yield f"unix:path={socket}"

    async def _talk(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            await reader.readline()
            writer.write(b"OK " + b"0" * 32 + b"\r\n")
            await reader.readline()
            self._writers.add(writer)
            while head := await reader.readexactly(16):
                body, fields = (int.from_bytes(head[i : i + 4], "little") for i in (4, 12))
                rest = await reader.readexactly(fields + -fields % 8 + body)
                self._send(writer, self._answer(Unmarshaller(io.BytesIO(head + rest)).unmarshall()))
        self._writers.discard(writer)
        writer.close()

    def _send(self, writer, message):
        message.serial = next(self._numbers)
        writer.write(message._marshall(False))

    def _signal(self, path, interface, member, signature="", *body):
        for writer in self._writers:
            signal = Message.new_signal(path, f"{NM}.{interface}", member, signature, list(body))
            self._send(writer, signal)

    def _answer(self, call):
        try:
            signature, *body = self._call(call.path, call.member, call.body) or [""]
        except KeyError:
            return Message.new_error(call, "org.freedesktop.DBus.Error.UnknownMethod", "")
        return Message.new_method_return(call, signature, body)

    def _call(self, path, member, body):
        match member, body:
            case "Hello", []:
                return "s", ":1.1"
            case "GetManagedObjects", []:
                return "a{oa{sa{sv}}}", self._objects()
            case "Get", [interface, name]:
                return "v", self._objects()[path][interface][name]
            case "GetSettings", []:
                return "a{sa{sv}}", self.profiles[path]
            case "GetConnectionByUuid", [uuid]:
                paths = {s["connection"]["uuid"].value: p for p, s in self.profiles.items()}
                return "o", paths[uuid]
            case "AddConnection2", [settings, flags, _]:
                path = f"{ROOT}/Settings/{next(self._numbers)}"
                self._store(path, settings, flags)
                return "oa{sv}", path, {}
            case "Update2", [settings, flags, _]:
                self._store(path, settings, flags)
            case "Delete", []:
                del self.profiles[path]
                self.on_disk.discard(path)
                for device in [d for d, radio in self.radios.items() if radio.profile == path]:
                    self._leave(device, 38)
            case "ActivateConnection", [profile, device, _]:
                return "o", self._activate(profile, device)
            case "DeactivateConnection", [active]:
                self._leave({r.activation: d for d, r in self.radios.items()}[active], 39)
            case "RequestScan", [_]:
                asyncio.get_running_loop().call_later(SCAN_S, self._scan, self.radios[path])
            case "CheckpointCreate", [[device], _, _]:
                path = f"{ROOT}/Checkpoint/{next(self._numbers)}"
                self.checkpoints[path] = (self.radios[device].profile, device)
                return "o", path
            case "CheckpointRollback", [checkpoint]:
                profile, device = self.checkpoints.pop(checkpoint)
                self._activate(profile, device) if profile else self._leave(device, 39)
            case "CheckpointDestroy", [checkpoint]:
                del self.checkpoints[checkpoint]
            case "SaveHostname", [name]:
                self.host_name = name
            case "GetHostNameFqdn", []:
                return "s", f"{self.host_name}.local"
        return None

    def _store(self, path, settings, flags):
        self.profiles[path] = settings
        if flags & 1:
            self.on_disk.add(path)
        self._signal(path, "Settings.Connection", "Updated")

    def _wifi(self, profile):
        settings = unpack_variants(self.profiles[profile])
        return settings["802-11-wireless"] | settings.get("802-11-wireless-security", {})

    def _scan(self, radio):
        radio.last_scan += 1
        if self.on(radio.name).get("mode") != "ap":
            radio.seen = [(ssid, each) for ssid, each in self.air.items() if not each.hidden]

    def _activate(self, profile, device):
        radio, wifi = self.radios[device], self._wifi(profile)
        self._leave(device, 60)
        self.started.append(wifi["ssid"])
        radio.profile, radio.activation = profile, f"{ROOT}/Active/{next(self._numbers)}"
        self._enter(device, CONNECTING)
        loop = asyncio.get_running_loop()
        radio.connecting = loop.call_later(CONNECT_S, self._connect, device, wifi)
        return radio.activation

    def _connect(self, device, wifi):
        radio, point = self.radios[device], self.air.get(wifi["ssid"])
        if wifi["mode"] == "ap":
            radio.address, radio.seen = "192.168.44.1", []
            reason = 11 if wifi["band"] == "a" and not self.allows_5_ghz else None
        elif not point or point.keys != wifi.get("key-mgmt") or point.hidden > wifi["hidden"]:
            reason = 53
        else:
            radio.address = point.lease
            refused = 53 if point.keys == "sae" else 7  # as with a real hostapd
            reason = refused if point.password != wifi.get("psk") else None if point.lease else 5
        self._leave(device, reason) if reason else self._enter(device, CONNECTED)

    def _leave(self, device, reason):
        radio = self.radios[device]
        if radio.connecting:
            radio.connecting.cancel()
        radio.profile, radio.activation, radio.address = None, "/", None
        self._enter(device, FAILED, reason)
        self._enter(device, IDLE)

    def _enter(self, device, state, reason=0):
        before, self.radios[device].state = self.radios[device].state, state
        self._signal(device, "Device", "StateChanged", "uuu", state, before, reason)

    def _objects(self):
        objects = {}

        def add(path, interface, **properties):
            values = {name: Variant(*value) for name, value in properties.items()}
            objects.setdefault(path, {})[f"{NM}.{interface}".rstrip(".")] = values

        add(ROOT, "", State=("u", 70))
        add(f"{ROOT}/Settings", "Settings", Hostname=("s", self.host_name))
        for path in self.profiles:
            add(path, "Settings.Connection")
        for path in self.checkpoints:
            add(path, "Checkpoint", Created=("x", 1))
        for path, radio in self.radios.items():
            add(
                path,
                "Device",
                Interface=("s", radio.name),
                DeviceType=("u", 2),
                Driver=("s", "fake"),
                Real=("b", True),
                State=("u", radio.state),
                ActiveConnection=("o", radio.activation),
                Ip4Config=("o", f"{path}/ip"),
            )
            add(
                path,
                "Device.Wireless",
                WirelessCapabilities=("u", 0x440),
                LastScan=("x", radio.last_scan),
                AccessPoints=("ao", [f"{path}/{n}" for n in range(len(radio.seen))]),
            )
            for n, (ssid, point) in enumerate(radio.seen):
                add(
                    f"{path}/{n}",
                    "AccessPoint",
                    Ssid=("ay", ssid),
                    LastSeen=("i", 1),
                    Mode=("u", 2),
                    Strength=("y", 90 - 10 * n),
                    Flags=("u", bool(point.keys)),
                    WpaFlags=("u", 0),
                    RsnFlags=("u", KEYS[point.keys]),
                )
            if radio.profile:
                state = ("u", 2 if radio.state == CONNECTED else 1)
                add(
                    radio.activation,
                    "Connection.Active",
                    Connection=("o", radio.profile),
                    State=state,
                )
            if radio.address:
                address = {"address": Variant("s", radio.address), "prefix": Variant("u", 24)}
                add(f"{path}/ip", "IP4Config", AddressData=("aa{sv}", [address]))
        return objects
