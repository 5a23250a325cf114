"""The grippers' firmware. The status shows an update's progress, under each gripper's `update`."""

import logging
from base64 import b64decode
from typing import Annotated

from pydantic import Field

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.devices.grippers.images import MAX_MANIFEST_BYTES, LeaderImage, checked
from umi_daemon.model.base import Model
from umi_daemon.model.errors import invalid_request
from umi_daemon.model.firmware import GripperUpdate
from umi_daemon.model.slots import Side
from umi_daemon.web.api import Routes

log = logging.getLogger(__name__)

routes = Routes()


class FirmwareFile(Model):
    image_base64: str
    # Either vouches for an image that we do not know.
    manifest: Annotated[str, Field(max_length=MAX_MANIFEST_BYTES)] | None = None
    checksum: Annotated[str, Field(max_length=200)] = ""

    def image(self) -> LeaderImage:
        try:
            content = b64decode("".join(self.image_base64.split()), validate=True)
        except ValueError:
            raise invalid_request("image_base64: give the file's bytes in Base64") from None
        return checked(content, self.manifest, self.checksum)


class FirmwareRequest(FirmwareFile):
    has_no_motor: bool = False  # your word for it, where the gripper does not show its role


class CheckedFirmware(Model):
    version: str | None
    size_bytes: int


@routes.post("/firmware/check")
async def check_firmware(body: FirmwareFile) -> CheckedFirmware:
    """Checks that a file is whole firmware for a hand-held gripper, and sends nothing."""
    image = body.image()
    return CheckedFirmware(version=image.version, size_bytes=len(image.content))


@routes.post("/grippers/{side}/firmware")
async def update_firmware(
    backpack: Backpack, side: Side, body: FirmwareRequest, asker: str
) -> GripperUpdate:
    """Checks a file and sends it to a gripper. Answers once that has restarted."""
    image = body.image()
    log.info("%s asks to update the %s gripper to firmware %08x", asker, side, image.crc32)
    async with backpack.controller.between_takes():
        with backpack.software.holding_updates():  # which would restart the daemon
            return await backpack.rig.grippers.update_firmware(side, image, body.has_no_motor)
