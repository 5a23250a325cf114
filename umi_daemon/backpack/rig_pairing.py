"""Lets in whoever stands at the rig: a right double click speaks a pairing code, or the way in.

Anybody on the network may say that a browser is waiting, so that decides little. It adds a
language to the code's speech and takes none away, and a double click during that speech gives the
way in. Only a double click makes or replaces a code.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum

from umi_daemon.control import dictations
from umi_daemon.control.controller import Controller
from umi_daemon.control.machine import State
from umi_daemon.control.preferences import ChoiceFile
from umi_daemon.control.spoken_code import SpokenCode
from umi_daemon.devices.grippers.hub import Grippers
from umi_daemon.devices.speaker import Speaker
from umi_daemon.devices.voice.dictation import Line
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import HttpConfig
from umi_daemon.model.slots import Side
from umi_daemon.model.text import LANGUAGES, Language
from umi_daemon.system.network.models import WayIn
from umi_daemon.system.network.network import Network

WAITING_S = 15  # a pairing screen calls every few seconds
OFFER_S = 5  # after a speech, in which a double click still takes up what it offered
LEAST_VOLUME = 60
MOST_ADDRESSES = 2

log = logging.getLogger(__name__)


class Obstacle(StrEnum):
    """Why a double click would not be heard or answered now."""

    NO_GRIPPER = "no_gripper"
    TAKE = "take"
    NO_SOUND = "no_sound"


class RigPairing:
    def __init__(
        self,
        http: HttpConfig,
        controller: Controller,
        grippers: Grippers,
        speaker: Speaker,
        choices: ChoiceFile,
        network: Network,
        clock: Clock,
    ) -> None:
        self._http, self._controller, self._grippers = http, controller, grippers
        self._speaker, self._choices, self._network, self._clock = speaker, choices, network, clock
        self._waiting_until_s: dict[Language, float] = {}
        self._code: SpokenCode | None = None
        self._tasks = asyncio.TaskGroup()
        self._speech: asyncio.Task[None] | None = None
        self._offered: Callable[[], None] | None = None  # what a double click does meanwhile

    async def run(self) -> None:
        async with self._tasks:
            self._controller.on_let_in = self._answer_double_click
            self._controller.on_state(self._hush_for_a_take)
            await asyncio.Future()

    def note_waiting(self, language: Language) -> Obstacle | None:
        self._waiting_until_s[language] = self._clock.now_s() + WAITING_S
        if not self._grippers.status(self._clock.now_ns())[Side.RIGHT].connected:
            return Obstacle.NO_GRIPPER
        if not self._controller.state.between_takes:
            return Obstacle.TAKE
        return Obstacle.NO_SOUND if self._speaker.last and self._speaker.last.problem else None

    def redeem(self, typed: str, address: str) -> bool:
        if not (self._code and self._code.accepts(typed, address, self._clock.now_s())):
            return False
        self._code = None
        self._waiting_until_s.clear()
        self._hush()
        return True

    def _answer_double_click(self) -> None:
        offered = self._offered
        self._hush()
        now_s = self._clock.now_s()
        waiting = [each for each, until_s in self._waiting_until_s.items() if now_s < until_s]
        if offered:
            offered()
        elif self._http.pairing and waiting:
            self._speak_code(sorted(waiting, key=lambda each: each != self._language))
        else:
            self._speak_way_in()

    def _speak_code(self, languages: list[Language]) -> None:
        log.info("Speaking a pairing code, asked by a gripper button")
        self._code = code = SpokenCode(self._clock.now_s())
        lines = [line for each in languages for line in dictations.code_lines(code.digits, each)]
        if self._network.way_in():
            self._offered = self._speak_way_in
            lines += [dictations.sentence(dictations.OFFER_WAY_IN, each) for each in languages]
        self._speak(lines)

    def _speak_way_in(self) -> None:
        if way_in := self._network.way_in():
            log.info("Speaking the way in, asked by a gripper button")
            # It is only offered, as a hotspot can take the one radio from the site's Wi-Fi.
            self._offered = self._call_hotspot if way_in.can_call_hotspot else None
            self._speak(self._way_in_lines(way_in))
        elif self._http.pairing:
            self._speak([dictations.sentence(dictations.NOBODY_WAITS, self._language)])

    def _call_hotspot(self) -> None:
        if way_in := self._network.call_hotspot():
            self._speak(self._way_in_lines(way_in))

    def _way_in_lines(self, way_in: WayIn) -> Iterator[Line]:
        """A new backpack does not know yet which language its listener understands."""
        languages = (self._language,) if self._choices.is_stored else LANGUAGES
        port = "" if self._http.redirect_port == 80 else f":{self._http.port}"
        addresses = [f"{each}{port}" for each in way_in.addresses[:MOST_ADDRESSES]]
        for language in languages:
            if hotspot := way_in.hotspot:
                password = hotspot.password.get_secret_value()
                yield from dictations.hotspot_lines(hotspot.name, password, language)
                yield from dictations.address_lines([f"{hotspot.address}{port}"], language)
                yield from dictations.other_address_lines(addresses, language)
            else:
                yield from dictations.address_lines(addresses, language)
        if self._offered:
            yield from (dictations.sentence(dictations.OFFER_HOTSPOT, each) for each in languages)

    @property
    def _language(self) -> Language:
        return self._choices.current.language

    def _speak(self, lines: Iterable[Line]) -> None:
        """Also with the voice off, since a console may be needed to switch it on."""

        async def speak(lines: list[Line]) -> None:
            await self._speaker.dictate(lines, max(self._choices.current.volume, LEAST_VOLUME))
            await asyncio.sleep(OFFER_S)
            self._offered = None

        self._speech = self._tasks.create_task(speak(list(lines)))

    def _hush_for_a_take(self, state: State) -> None:
        if not state.between_takes:
            self._hush()

    def _hush(self) -> None:
        self._offered = None
        if self._speech:
            self._speech.cancel()
