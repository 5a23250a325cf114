"""Voice prompts and the marker tone, on the backpack's audio output.

Nothing here delays its caller. Sounds play one at a time and in order, and only a few may wait:
then the oldest is dropped, as it describes a state that has passed.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from umi_daemon.devices.voice.programs import VoiceError, run_program
from umi_daemon.devices.voice.sounds import Phrase, Sounds
from umi_daemon.model.config import VoiceConfig
from umi_daemon.model.text import Language, Text, Translated

MAX_WAITING = 3
MAX_WARMING = 256
PLAY_S = 60

log = logging.getLogger(__name__)


class PlayResult(Translated):
    """Where a sound went, or why it could not be played."""

    played: bool
    output: str = ""
    problem: str = ""


@dataclass(frozen=True, slots=True)
class _Request:
    phrase: Phrase | None  # None is the marker tone
    volume: int
    outcome: asyncio.Future[PlayResult]


class Speaker:
    def __init__(self, config: VoiceConfig, cache: Path) -> None:
        self.last: PlayResult | None = None
        self._player = config.player
        self._sounds = Sounds(cache)
        self._requests: asyncio.Queue[_Request] = asyncio.Queue(MAX_WAITING)
        self._to_warm: deque[Phrase] = deque(maxlen=MAX_WARMING)
        self._warming_wanted = asyncio.Event()

    def say(self, text: str, language: Language, volume: int) -> None:
        self._request(Phrase(text, language), volume)

    def tone(self, volume: int) -> None:
        self._request(None, volume)

    async def preview(self, text: str, language: Language, volume: int) -> PlayResult:
        return await asyncio.shield(self._request(Phrase(text, language), volume))

    def warm(self, texts: Iterable[str], language: Language) -> None:
        """Renders ahead, so that these start at once when they are first said."""
        self._to_warm.extend(Phrase(text, language) for text in texts)
        self._warming_wanted.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._warm_ahead())
            while True:
                request = await self._requests.get()
                result = await self._play(request)
                if result.problem and result != self.last:
                    log.warning("voice: %s", result.problem)
                self.last = result
                request.outcome.set_result(result)

    def _request(self, phrase: Phrase | None, volume: int) -> asyncio.Future[PlayResult]:
        if self._requests.full():
            overtaken = PlayResult(played=False, problem=Text("newer prompts took its place"))
            self._requests.get_nowait().outcome.set_result(overtaken)
        request = _Request(phrase, volume, asyncio.get_running_loop().create_future())
        self._requests.put_nowait(request)
        return request.outcome

    async def _play(self, request: _Request) -> PlayResult:
        try:
            sound = await self._sounds.at_volume(request.phrase, request.volume)
            await run_program("the audio player", [*self._player, str(sound)], PLAY_S)
        except VoiceError as error:
            return PlayResult(played=False, problem=error.message)
        return PlayResult(played=True, output=" ".join(self._player))

    async def _warm_ahead(self) -> None:
        while True:
            await self._warming_wanted.wait()
            self._warming_wanted.clear()
            phrases = list(self._to_warm)
            self._to_warm.clear()
            try:
                await self._sounds.render(phrases)
            except VoiceError as error:
                log.warning("voice: %s", error.message)
                self.last = PlayResult(played=False, problem=error.message)
