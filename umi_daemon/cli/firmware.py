"""`umi firmware`: the grippers' firmware, through a daemon or, if none runs, on their ports."""

import asyncio
import logging
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, confirm, echo

from firmware_protocol.gripper_messages import MAX_IMAGE_BYTES
from umi_daemon.catalog.sqlite import lock_folder
from umi_daemon.cli.options import DEFAULT_URL, DaemonUrl, Token
from umi_daemon.cli.owners import as_owner_of, token_for
from umi_daemon.cli.progress import progress_bar
from umi_daemon.client.connection import RESTART_S, ClientError, Connection
from umi_daemon.devices.grippers.images import MAX_MANIFEST_BYTES, LeaderImage, checked
from umi_daemon.devices.rig import Rig
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.model.firmware import UpdateStage
from umi_daemon.model.layers import load_config
from umi_daemon.model.slots import Side
from umi_daemon.model.status import GripperStatus

POLL_S = 0.1
CONNECT_S = 4
HINTS = {
    "unknown_role": " If you are, add --has-no-motor.",
    "unreachable": ". If no daemon runs, add --config. `umi firmware show` tells the outcome.",
}

Image = Annotated[Path, Argument(metavar="FILE", help="The maker's tc-gu-01-master file.")]
Manifest = Annotated[
    Path | None,
    Option(metavar="FILE", help="The maker's manifest.json, if it does not lie beside the file."),
]
Checksum = Annotated[
    str, Option(metavar="SUM", help="The maker's CRC-32 or SHA-256, in place of a manifest.")
]
OwnConfig = Annotated[
    Path | None,
    Option(
        metavar="FILE", help="A backpack's configuration. Works whether or not its daemon runs."
    ),
]

firmware = Typer(help="Show and update the grippers' firmware.", no_args_is_help=True)


@dataclass(frozen=True)
class Firmware:
    image: LeaderImage
    manifest: str | None
    checksum: str

    @classmethod
    def read(cls, file: Path, manifest: Path | None, checksum: str) -> "Firmware":
        beside = file.with_name("manifest.json") if file.name else file
        manifest = manifest or (beside if not checksum and beside.is_file() else None)
        text = (
            _start_of(manifest, MAX_MANIFEST_BYTES).decode(errors="replace") if manifest else None
        )
        return cls(checked(_start_of(file, MAX_IMAGE_BYTES + 1), text, checksum), text, checksum)

    def __str__(self) -> str:
        return f"firmware {self.image.version}" if self.image.version else "this firmware"


@dataclass(frozen=True)
class Grippers:
    """The two things that we ask of a rig, whichever way it is reached."""

    status: Callable[[Side], Awaitable[GripperStatus]]
    update: Callable[[Side, Firmware, bool], Awaitable[object]]


@firmware.command()
def show(config: OwnConfig = None, url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Show each gripper's firmware, and how its last update stands."""

    async def run() -> None:
        async with _reached(config, url, token) as grippers:
            for side in Side:
                now = await grippers.status(side)
                last = now.update.message if now.update else ""
                parts = dict.fromkeys((now.serial, now.firmware, now.problem, last))
                echo(f"{side:7}{'  '.join(filter(None, parts))}")

    asyncio.run(run())


@firmware.command()
def check(file: Image, manifest: Manifest = None, checksum: Checksum = "") -> None:
    """Check that a file is whole firmware for a hand-held gripper. Needs no gripper."""
    image = Firmware.read(file, manifest, checksum).image
    version = f"version {image.version}" if image.version else "of an unknown version"
    echo(f"Whole firmware for a hand-held gripper, {version}, {len(image.content):,} bytes.")


@firmware.command()
def update(
    side: Annotated[
        Side, Argument(metavar="left|right", case_sensitive=False, help="Which gripper.")
    ],
    file: Image,
    manifest: Manifest = None,
    checksum: Checksum = "",
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    has_no_motor: Annotated[
        bool, Option("--has-no-motor", help="Vouch for a gripper that does not show its role.")
    ] = False,
    config: OwnConfig = None,
    url: DaemonUrl = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Check a file, send it to a gripper, and wait until that was unplugged and plugged in."""
    new = Firmware.read(file, manifest, checksum)

    async def run() -> None:
        async with _reached(config, url, token) as grippers:
            now = await grippers.status(side)
            if now.connected and not yes:
                question = f"Replace {now.firmware} on the {side} gripper, {now.serial}, by {new}?"
                confirm(question, abort=True)
            await _send(grippers, side, new, has_no_motor)
            await _see_through(grippers, side)

    try:
        asyncio.run(run())
    except UmiError as error:
        raise UmiError(error.code, error.message + HINTS.get(error.code, "")) from None
    echo(f"It records again once its jaws are calibrated: run `umi calibrate jaws {side}`.")


async def _send(grippers: Grippers, side: Side, new: Firmware, has_no_motor: bool) -> None:
    sending = asyncio.ensure_future(grippers.update(side, new, has_no_motor))
    with progress_bar() as progress:
        while not (await asyncio.wait([sending], timeout=POLL_S))[0]:
            with suppress(ClientError):  # if the daemon has gone, `sending` will say so
                if (now := (await grippers.status(side)).update) and now.stage.under_way:
                    progress(now.stage.capitalize(), now.share, 1)
    await sending


async def _see_through(grippers: Grippers, side: Side) -> None:
    """Waits for as long as the person takes, and through a restart of the daemon."""
    said, misses = None, 0
    while True:
        try:
            now, misses = (await grippers.status(side)).update, 0
        except ClientError:
            now, misses = None, misses + 1
            if misses * POLL_S > RESTART_S:
                raise
        if now and not now.stage.under_way:
            break
        if now and now.message != said:
            echo(said := now.message)
        await asyncio.sleep(POLL_S)
    if now.stage is UpdateStage.FAILED:
        raise ConflictError("firmware_failed", now.message)
    echo(now.message)


@asynccontextmanager
async def _reached(path: Path | None, url: str, token: str | None) -> AsyncIterator[Grippers]:
    """Probing a gripper that is in use would stop its stream, so the data folder's lock decides."""
    if path is None:
        yield _through(Connection(url, token))
        return
    config, lock = load_config(path), None
    with as_owner_of(config.state_folder):
        with suppress(ConflictError):
            lock = lock_folder(config.data_dir)
        if lock is None:
            with token_for(config, "umi firmware", token) as sent:
                yield _through(Connection(config.http.url, sent))
            return
        try:
            async with _directly(config, Clock()) as grippers:
                yield grippers
        finally:
            lock.release()


def _through(daemon: Connection) -> Grippers:
    async def status(side: Side) -> GripperStatus:
        now = await asyncio.to_thread(daemon.get, "/status")
        return GripperStatus.model_validate(now["devices"]["grippers"][side])

    async def update(side: Side, new: Firmware, has_no_motor: bool) -> object:
        body = {
            "image_base64": b64encode(new.image.content).decode(),
            "manifest": new.manifest,
            "checksum": new.checksum,
            "has_no_motor": has_no_motor,
        }
        return await asyncio.to_thread(daemon.call, "POST", f"/grippers/{side}/firmware", body)

    return Grippers(status, update)


@asynccontextmanager
async def _directly(config: Config, clock: Clock) -> AsyncIterator[Grippers]:
    """With the daemon's own records, so that it knows what the gripper still needs."""
    logging.disable()  # whatever the links would log is in their status
    rig = Rig(config, clock)

    async def status(side: Side) -> GripperStatus:
        if links.done():
            links.result()
        return rig.status(clock.now_ns()).grippers[side]

    async def update(side: Side, new: Firmware, has_no_motor: bool) -> object:
        return await rig.grippers.update_firmware(side, new.image, has_no_motor)

    links = asyncio.create_task(rig.grippers.run())
    try:
        deadline_s = clock.now_s() + CONNECT_S
        while clock.now_s() < deadline_s and not all([(await status(s)).streaming for s in Side]):
            await asyncio.sleep(POLL_S)
        yield Grippers(status, update)
    finally:
        links.cancel()
        await asyncio.wait([links])


def _start_of(path: Path, most_bytes: int) -> bytes:
    with path.open("rb") as file:
        return file.read(most_bytes)
