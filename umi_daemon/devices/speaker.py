"""Voice prompts, the marker tone and the alert, on the backpack's audio output.

Nothing here delays its caller. Sounds play one at a time and in order, and only a few may wait:
then the oldest is dropped, as it describes a state that has passed.

The alert is of use only at once. It is played over whatever else sounds, or not at all.

A dictation is long and may be a secret. It is never kept, and it can be broken off.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from umi_daemon.devices.voice.dictation import Line, play_dictation
from umi_daemon.devices.voice.outputs import ASOUND
from umi_daemon.devices.voice.programs import VoiceError, run_program
from umi_daemon.devices.voice.sounds import Phrase, Sounds
from umi_daemon.model.config import VoiceConfig
from umi_daemon.model.text import Language, Text, Translated

MAX_WAITING = 3
MAX_WARMING = 256
PLAY_S = 60
ALERT_S = 2
ALERT_LATE_S = 0.1  # the longest that it waits for its file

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
    def __init__(self, config: VoiceConfig, cache: Path, asound: Path = ASOUND) -> None:
        self.last: PlayResult | None = None
        self._player, self._asound = config.player, asound
        self._sounds = Sounds(cache)
        self._requests: asyncio.Queue[_Request] = asyncio.Queue(MAX_WAITING)
        self._to_warm: deque[Phrase] = deque(maxlen=MAX_WARMING)
        self._warming_wanted = asyncio.Event()
        self._alerts: asyncio.Queue[_Request] = asyncio.Queue(1)
        self._alerting: _Request | None = None
        self._output = asyncio.Lock()

    def say(self, text: str, language: Language, volume: int) -> None:
        self._request(Phrase(text, language), volume)

    def tone(self, volume: int) -> asyncio.Future[PlayResult]:
        return self._request(None, volume)

    def alert(self, volume: int) -> asyncio.Future[PlayResult]:
        """One that is sounding already serves for this one too."""
        if self._alerting is None:
            self._alerting = _Request(None, volume, asyncio.get_running_loop().create_future())
            self._alerts.put_nowait(self._alerting)
        return self._alerting.outcome

    async def preview(self, text: str, language: Language, volume: int) -> PlayResult:
        return await asyncio.shield(self._request(Phrase(text, language), volume))

    async def dictate(self, lines: Sequence[Line], volume: int) -> PlayResult:
        """Waits for the sound that is playing. Cancelling it ends the speech at once."""
        async with self._output:
            return await self._noted(play_dictation(lines, volume, self._player, self._asound))

    def warm(self, texts: Iterable[str], language: Language) -> None:
        """Renders ahead, so that these start at once when they are first said."""
        self._to_warm.extend(Phrase(text, language) for text in texts)
        self._warming_wanted.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._warm_ahead())
            group.create_task(self._play_alerts())
            while True:
                request = await self._requests.get()
                async with self._output:
                    await self._play(request, self._in_turn(request), PLAY_S)

    async def _play_alerts(self) -> None:
        while True:
            request = await self._alerts.get()
            await self._play(request, self._at_once(request), ALERT_S)
            self._alerting = None

    def _request(self, phrase: Phrase | None, volume: int) -> asyncio.Future[PlayResult]:
        if self._requests.full():
            overtaken = PlayResult(played=False, problem=Text("newer prompts took its place"))
            self._requests.get_nowait().outcome.set_result(overtaken)
        request = _Request(phrase, volume, asyncio.get_running_loop().create_future())
        self._requests.put_nowait(request)
        return request.outcome

    async def _in_turn(self, request: _Request) -> Path:
        sound = await self._sounds.at_volume(request.phrase, request.volume)
        if self._alerting:  # an output that cannot mix would refuse the prompt
            await asyncio.wait([self._alerting.outcome])
        return sound

    async def _at_once(self, request: _Request) -> Path:
        writing = asyncio.ensure_future(self._sounds.alert(request.volume))
        in_time, _ = await asyncio.wait([writing], timeout=ALERT_LATE_S)
        sound = await writing  # even so, for the next time
        if not in_time:
            raise VoiceError(Text("the disk was too slow for the tone to come in time"))
        return sound

    async def _play(self, request: _Request, sound: Awaitable[Path], timeout_s: float) -> None:
        async def play() -> None:
            await run_program("the audio player", [*self._player, str(await sound)], timeout_s)

        request.outcome.set_result(await self._noted(play()))

    async def _noted(self, playing: Awaitable[None]) -> PlayResult:
        try:
            await playing
            result = PlayResult(played=True, output=" ".join(self._player))
        except VoiceError as error:
            result = PlayResult(played=False, problem=error.message)
        if result.problem and result != self.last:
            log.warning("voice: %s", result.problem)
        self.last = result
        return result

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
