"""Runs the speech engine and the audio player, either of which may be missing, fail or hang."""

import asyncio
from asyncio.subprocess import DEVNULL
from collections.abc import Sequence
from tempfile import TemporaryFile

from umi_daemon.model.errors import UmiError
from umi_daemon.model.text import Text

COMPLAINT_BYTES = 4096


class VoiceError(UmiError):
    def __init__(self, message: str) -> None:
        text = Text.in_context("no voice", "{reason}", reason=message)
        super().__init__("voice_unavailable", text)


async def run_program(
    role: str, command: Sequence[str], timeout_s: float, descriptors: Sequence[int] = ()
) -> None:
    try:
        with TemporaryFile() as complaints:  # unlike a pipe, a lingering grandchild holds no one up
            process = await asyncio.create_subprocess_exec(
                *command, stdin=DEVNULL, stdout=DEVNULL, stderr=complaints, pass_fds=descriptors
            )
            code = await _wait(process, timeout_s)
            complaints.seek(max(0, complaints.tell() - COMPLAINT_BYTES))
            lines = complaints.read().decode(errors="replace").strip().splitlines()
    except TimeoutError:
        raise VoiceError(f"{role} did not finish within {timeout_s:g} s") from None
    except OSError as error:
        raise VoiceError(f"cannot run {role} {command[0]}: {error.strerror}") from error
    if code:
        raise VoiceError(f"{role} failed: {lines[-1] if lines else f'exit status {code}'}")


async def _wait(process: asyncio.subprocess.Process, timeout_s: float) -> int:
    try:
        async with asyncio.timeout(timeout_s):
            return await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
