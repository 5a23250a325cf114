"""Where a dictation is played.

A sound card is chosen in the console, and nobody gets in there without hearing a dictation. The
first card is often an HDMI socket, and the chosen one may be gone. So then every device speaks.
"""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from umi_daemon.devices.voice.programs import VoiceError, run_program
from umi_daemon.model.config import VoiceConfig

ASOUND = Path("/proc/asound")
USUAL_PLAYER = VoiceConfig().player
PLAY_S = 300

Player = Sequence[str]


def choices_for(player: Player, asound: Path) -> list[list[Player]]:
    """In order of preference, the players that sound together. It blocks."""
    if player[0] != USUAL_PLAYER[0]:
        return [[player]]
    every: list[Player] = [
        [*USUAL_PLAYER, "-D", f"plughw:{pcm.parent.name.removeprefix('card')},{pcm.name[3:-1]}"]
        for pcm in sorted(asound.glob("card[0-9]*/pcm[0-9]*p"))
    ]
    own = [player]
    choices = [every, own] if player == USUAL_PLAYER else [own, every]
    return [together for together in choices if together]


async def play_on(choices: list[list[Player]], descriptor: int) -> None:
    """Stops at the first choice of which a player works, or raises the first failure."""
    problems: list[VoiceError] = []

    async def plays(player: Player) -> bool:
        command = [*player, f"/dev/fd/{descriptor}"]
        try:
            await run_program("the audio player", command, PLAY_S, [descriptor])
        except VoiceError as error:
            problems.append(error)
            return False
        return True

    for together in choices:
        async with asyncio.TaskGroup() as group:
            playing = [group.create_task(plays(player)) for player in together]
        if any(each.result() for each in playing):
            return
    raise problems[0]
