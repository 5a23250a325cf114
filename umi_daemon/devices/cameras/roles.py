"""Which USB camera belongs in which slot.

- The configuration comes first, by `device` or by `serial`.
- A wrist camera's number gives its hand: odd is left.
- A tactile sensor's number gives only its finger. Its hand is that of the wrist camera on its hub.
- Nothing is guessed: swapped cameras would spoil a dataset unnoticed.
"""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from umi_daemon.devices.cameras.feed import CameraError
from umi_daemon.devices.discovery import UsbCamera
from umi_daemon.model.config import CameraConfig
from umi_daemon.model.slots import TACTILE_SLOTS, WRIST_SLOTS, Side, side_of_number
from umi_daemon.model.text import Text, joined

WRIST_SERIAL = re.compile(r"XC[A-Z]\d\d[ZA](\d{4})[ms]", re.IGNORECASE)
TACTILE_SERIAL = re.compile(r"GSPS01[A-Z]\d\d[ZA](\d{4})", re.IGNORECASE)


class Located(NamedTuple):
    node: Path
    serial: str


def locate(
    slot: str, cameras: Sequence[UsbCamera], overrides: Mapping[str, CameraConfig]
) -> Located:
    """The one camera for `slot`, or a `CameraError` that names the cameras in doubt."""
    roles = _Roles(cameras, overrides)
    override = overrides.get(slot)
    claims = roles.claims(slot)
    if len(claims) > 1:
        message = Text("{cameras} claim this slot; unplug one, or set cameras.{slot}")
        raise CameraError(message.format(cameras=_names(claims), slot=slot))
    if not claims:
        if override and override.device:  # such as a camera that is not on USB
            return Located(override.device, override.serial or "")
        problem = Text("not found on USB")
        if override:
            problem = Text("no camera has the serial {serial}", serial=override.serial)
        raise CameraError(joined([problem, roles.advice(slot)], "; "))
    (camera,) = claims
    if len(slots := roles.configured[camera]) > 1:
        message = Text("{cameras} is configured for both {slots}")
        raise CameraError(
            message.format(cameras=_names(claims), slots=joined(slots, Text(" and ")))
        )
    if not override and len(twins := [c for c in cameras if serial_of(c) == serial_of(camera)]) > 1:
        message = Text("{cameras} share a serial; unplug one, or set cameras.{slot}")
        raise CameraError(message.format(cameras=_names(twins), slot=slot))
    label = override.serial if override and override.device else None
    return Located(camera.node, label or serial_of(camera))


class _Roles:
    def __init__(self, cameras: Sequence[UsbCamera], overrides: Mapping[str, CameraConfig]) -> None:
        self._cameras = cameras
        self._overrides = overrides
        self.configured = {
            camera: [slot for slot, override in overrides.items() if _matches(override, camera)]
            for camera in cameras
        }

    def claims(self, slot: str) -> list[UsbCamera]:
        if slot in self._overrides:
            return [camera for camera in self._cameras if slot in self.configured[camera]]
        return [c for c in self._cameras if not self.configured[c] and self._own_slot(c) == slot]

    def advice(self, slot: str) -> str:
        """Points at the cameras that have no slot to themselves, as one may be the one meant."""
        spare = [
            camera
            for camera in self._cameras
            if not self.configured[camera]
            and ((own := self._own_slot(camera)) is None or self.claims(own) != [camera])
        ]
        if not spare:
            return Text("check the gripper's cable")
        orphans = [c for c in spare if TACTILE_SERIAL.search(c.product) and not self._hand(c)]
        if orphans and slot in TACTILE_SLOTS:
            message = Text(
                "the hand of {orphans} is unknown, as a sensor needs one wrist camera on its USB "
                "hub; check the cables, or set cameras.{slot}"
            )
            return message.format(orphans=_names(orphans), slot=slot)
        message = Text("could not place {spare}; check the cables, or set cameras.{slot}")
        return message.format(spare=_names(spare), slot=slot)

    def _own_slot(self, camera: UsbCamera) -> str | None:
        if wrist := _side_in(camera, WRIST_SERIAL):
            return WRIST_SLOTS[wrist]
        if (finger := _side_in(camera, TACTILE_SERIAL)) and (hand := self._hand(camera)):
            return f"{hand}_tactile_{finger}"
        return None

    def _hand(self, sensor: UsbCamera) -> Side | None:
        neighbours = [camera for camera in self._cameras if camera.hub == sensor.hub != ""]
        hands = [hand for camera in neighbours if (hand := self._wrist_side(camera))]
        return hands[0] if len(hands) == 1 else None

    def _wrist_side(self, camera: UsbCamera) -> Side | None:
        if slots := self.configured[camera]:
            return next((side for side in Side if WRIST_SLOTS[side] in slots), None)
        return _side_in(camera, WRIST_SERIAL)


def _matches(override: CameraConfig, camera: UsbCamera) -> bool:
    if override.device:
        return Path(os.path.realpath(override.device)) == camera.node
    if override.url or not override.serial:
        return False
    names = [serial_of(camera), camera.usb_serial, *camera.product.split()]
    return override.serial.casefold() in (name.casefold() for name in names)


def _side_in(camera: UsbCamera, grammar: re.Pattern[str]) -> Side | None:
    match = grammar.search(camera.product)
    return side_of_number(int(match[1])) if match else None


def serial_of(camera: UsbCamera) -> str:
    match = WRIST_SERIAL.search(camera.product) or TACTILE_SERIAL.search(camera.product)
    return match[0] if match else camera.product


def _names(cameras: Sequence[UsbCamera]) -> str:
    return " and ".join(f"{serial_of(camera)} (USB port {camera.port})" for camera in cameras)
