"""Slow speech for a listener who types what is said.

It may be a secret, so its words and its sound exist only in memory: in a file that has no name,
which the engine and the player inherit. It therefore needs no disk either.
"""

import asyncio
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from umi_daemon.devices.voice.outputs import Player, choices_for, play_on
from umi_daemon.devices.voice.programs import VoiceError, run_program
from umi_daemon.devices.voice.sounds import RENDER_S, speakable, voice_of
from umi_daemon.model.text import Language

ENGINE = (sys.executable, "-P", "-m", "umi_daemon.devices.voice.dictation_engine")


class Line(NamedTuple):
    text: str
    language: Language
    pause_s: float  # after it


async def play_dictation(lines: Sequence[Line], volume: int, player: Player, asound: Path) -> None:
    script = [(voice_of(line.language), speakable(line.text), line.pause_s) for line in lines]
    choices = await asyncio.to_thread(choices_for, player, asound)
    try:
        with os.fdopen(os.memfd_create("dictation"), "wb", buffering=0) as memory:
            memory.write(json.dumps([volume, script]).encode())
            path, inherited = f"/dev/fd/{memory.fileno()}", [memory.fileno()]
            await run_program("the speech engine", [*ENGINE, path], RENDER_S, inherited)
            await play_on(choices, memory.fileno())
    except OSError as error:
        raise VoiceError(f"cannot keep a sound in memory: {error.strerror}") from error
