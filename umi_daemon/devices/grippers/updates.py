"""A gripper's way through a firmware update, until it may record again.

    sending -> restarting -> replug -> done        or `failed`, from any of them

Each stage is stored before it begins, so a daemon that dies carries on from there. The zero is put
in doubt before the firmware is switched, and only calibrating the jaws lifts that.
"""

import asyncio
import logging
from pathlib import Path

from firmware_protocol import gripper_messages as wire
from firmware_protocol.errors import MalformedError
from firmware_protocol.gripper_messages import Command, ErrorCode
from umi_daemon.devices.grippers import transfer
from umi_daemon.devices.grippers.identity import GripperIdentity, file_name
from umi_daemon.devices.grippers.images import LeaderImage
from umi_daemon.devices.grippers.port import LinkError, Port, RequestRefusedError
from umi_daemon.devices.grippers.zeros import ZerosInDoubt
from umi_daemon.model.base import MILLISECOND_NS, Model
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json, sync, write_json
from umi_daemon.model.firmware import GripperUpdate, UpdateStage
from umi_daemon.model.slots import Side
from umi_daemon.model.status import GripperStatus
from umi_daemon.model.text import Text
from umi_daemon.recording.repair import current_boot_id

SLOWEST_CLOCK = 0.98  # a gripper's, against ours
UPTIME_SLACK_MS = 100

SENDING = Text("The firmware is being sent. Keep the gripper plugged in.")
RESTARTING = Text(
    "The gripper is restarting. Keep it plugged in, unless this lasts for over a minute."
)
REPLUG = Text("Unplug the gripper and plug it in again. Until then it would lose samples.")
DONE = Text("The update is complete, and the gripper reports firmware {found}.")
OTHER_VERSION = Text(
    "The gripper reports firmware {found}, although {version} was sent. Update it again."
)
FAILED = Text("The update failed: {reason}. The gripper keeps its old firmware. Try again.")
INTERRUPTED = Text("The update was interrupted. The gripper keeps its old firmware. Try again.")
UNKNOWN_ROLE = Text(
    "The {side} gripper ({serial!r}) does not show that it is a hand-held one, and this firmware "
    "would ruin a motorised follower. Go on only if you are sure that it has no motor."
)

log = logging.getLogger(__name__)


class Sighting(Model):
    """The gripper's first answer after its restart. Any later boot is a replug."""

    boot_id: str  # the backpack's, since its clock starts again with each
    at_ns: int
    uptime_ms: int

    def has_rebooted(self, uptime_ms: int, now_ns: int) -> bool:
        passed_ns = now_ns - (self.at_ns if self.boot_id == current_boot_id() else 0)
        least_ms = self.uptime_ms + SLOWEST_CLOCK * passed_ns / MILLISECOND_NS
        return uptime_ms < least_ms - UPTIME_SLACK_MS


class Record(Model):
    update: GripperUpdate
    sighting: Sighting | None = None


class Updates:
    """Keeps each gripper's last update in a file of `folder`."""

    def __init__(self, folder: Path, doubts: ZerosInDoubt) -> None:
        self._folder, self._doubts = folder, doubts
        self._records = {path.stem: _read(path) for path in folder.glob("[!.]*.json")}
        self._present: dict[Side, str] = {}  # the name of the gripper last seen on each side

    def shown_in(self, side: Side, gripper: GripperStatus) -> GripperStatus:
        if not (record := self._records.get(self._present.get(side, ""))):
            return gripper
        update = record.update
        if update.stage.under_way:
            return GripperStatus(serial=update.serial, update=update, problem=update.message)
        return gripper.model_copy(update={"update": update})

    async def admit(self, port: Port, gripper: GripperIdentity) -> bool:
        """For a gripper that was just found. False while it has yet to be unplugged."""
        self._present[gripper.side] = name = _name(gripper)
        record = self._records.get(name)
        if not record or record.update.stage not in (UpdateStage.RESTARTING, UpdateStage.REPLUG):
            return True
        asked_ns = port.clock.now_ns()  # the answer to a retry is as old as the first attempt
        uptime_ms = wire.Heartbeat.decode(await port.request(Command.HEARTBEAT)).uptime_ms
        version, found = record.update.version, gripper.firmware
        if not record.sighting:
            now = Sighting(
                boot_id=current_boot_id(), at_ns=port.clock.now_ns(), uptime_ms=uptime_ms
            )
            await self._note(gripper, UpdateStage.REPLUG, REPLUG, now)
        elif record.sighting.has_rebooted(uptime_ms, asked_ns):
            stage, message = UpdateStage.DONE, DONE
            if version not in (None, found):
                stage, message = UpdateStage.FAILED, OTHER_VERSION
            await self._note(gripper, stage, message.format(found=found, version=version))
            return True
        return False

    async def install(
        self, port: Port, gripper: GripperIdentity, image: LeaderImage
    ) -> GripperUpdate:
        """Raises only if the gripper has kept its old firmware, or when it is cancelled."""
        self._present[gripper.side] = _name(gripper)
        self._records[_name(gripper)] = Record(
            update=GripperUpdate(
                stage=UpdateStage.SENDING,
                serial=gripper.serial,
                version=image.version,
                message=SENDING,
            )
        )
        doubted = self._doubts.has(gripper.side, gripper.serial)
        try:
            await self._send(port, gripper, image)
        except (LinkError, OSError) as error:
            raise await self._give_up(port, gripper, error, doubted) from None
        except asyncio.CancelledError:
            port.tell(Command.UPDATE_ABORT)
            self._change(gripper, stage=UpdateStage.FAILED, message=INTERRUPTED)
            raise
        try:
            await transfer.apply(port)
        except transfer.NotAppliedError as error:
            raise await self._give_up(port, gripper, error, doubted) from None
        try:
            await self.admit(port, gripper)  # now, so that even a prompt replug counts
        except (LinkError, MalformedError) as error:
            log.info("The %s gripper is not back yet: %s", gripper.side, error)
        return self._records[_name(gripper)].update

    async def _send(self, port: Port, gripper: GripperIdentity, image: LeaderImage) -> None:
        await self._store(gripper)
        await transfer.send(port, image, lambda share: self._change(gripper, share=share))
        await asyncio.to_thread(self._doubts.add, gripper.side, gripper.serial)
        self._change(gripper, stage=UpdateStage.RESTARTING, message=RESTARTING)
        await self._store(gripper)

    async def _give_up(
        self, port: Port, gripper: GripperIdentity, error: Exception, doubted: bool
    ) -> LinkError:
        await transfer.abort(port)
        reason = error.message if isinstance(error, LinkError) else error
        await self._note(gripper, UpdateStage.FAILED, message := FAILED.format(reason=reason))
        if not doubted and self._doubts.has(gripper.side, gripper.serial):
            await asyncio.to_thread(self._doubts.remove, gripper.side, gripper.serial)
        return LinkError("firmware_failed", message)

    async def _note(
        self,
        gripper: GripperIdentity,
        stage: UpdateStage,
        message: Text,
        sighting: Sighting | None = None,
    ) -> None:
        """If it cannot be stored, the next daemon asks for one replug too many."""
        log.info("The %s gripper, %s: %s", gripper.side, gripper.serial, message)
        self._change(gripper, sighting, stage=stage, message=message)
        try:
            await self._store(gripper)
        except OSError as error:
            log.error("The stage of its update was not saved: %s", error)

    def _change(
        self, gripper: GripperIdentity, sighting: Sighting | None = None, **fields: object
    ) -> None:
        update = self._records[_name(gripper)].update.model_copy(update=fields)
        self._records[_name(gripper)] = Record(update=update, sighting=sighting)

    async def _store(self, gripper: GripperIdentity) -> None:
        await asyncio.to_thread(self._write, _name(gripper), self._records[_name(gripper)])

    def _write(self, name: str, record: Record) -> None:
        self._folder.mkdir(exist_ok=True)
        write_json(self._folder / f"{name}.json", record)
        sync(self._folder.parent)


async def require_leader(port: Port, gripper: GripperIdentity) -> None:
    """A follower's firmware has a leader's serial built in, so ask also what only leaders know."""
    knows_travel = True
    try:
        await port.request(Command.TRAVEL, wire.READ)
    except RequestRefusedError as refusal:
        knows_travel = refusal.error != ErrorCode.UNKNOWN_COMMAND
    if not (knows_travel and gripper.serial.lower().endswith("m")):
        message = UNKNOWN_ROLE.format(side=gripper.side.text, serial=gripper.serial)
        raise LinkError("unknown_role", message)


def _name(gripper: GripperIdentity) -> str:
    return file_name(gripper.side, gripper.serial)


def _read(path: Path) -> Record:
    try:
        record = read_json(path, Record)
    except InvalidInputError as error:
        log.error("%s; that gripper must be unplugged once", error)
        stage, message = UpdateStage.RESTARTING, RESTARTING
        return Record(update=GripperUpdate(stage=stage, serial="", version=None, message=message))
    if record.update.stage is not UpdateStage.SENDING:
        return record
    fields = {"stage": UpdateStage.FAILED, "message": INTERRUPTED}
    return Record(update=record.update.model_copy(update=fields))
