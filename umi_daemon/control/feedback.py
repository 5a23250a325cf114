"""Tells the operator, whose eyes are on the scene, by LED and by voice. Nothing here waits."""

import asyncio

from umi_daemon.control.lights import STATE_LIGHTS, Cue
from umi_daemon.control.messages import DISCARD_PROMPTS, SAVED_ONLY, SUSPECT, Prompt
from umi_daemon.control.preferences import ChoiceFile
from umi_daemon.devices.grippers.hub import Grippers
from umi_daemon.devices.speaker import Speaker
from umi_daemon.model.discard_words import discard_words
from umi_daemon.model.episode import Discard, EpisodeResult
from umi_daemon.model.flag_words import FLAGS
from umi_daemon.model.leds import Light
from umi_daemon.model.text import Text, joined

MAX_SPOKEN_FLAGS = 3


class Feedback:
    def __init__(self, grippers: Grippers, speaker: Speaker, choices: ChoiceFile) -> None:
        self._grippers = grippers
        self._speaker = speaker
        self._choices = choices
        self._more_prompts: list[Text] = []
        self._resting: Light | None = None
        self._next_step: asyncio.TimerHandle | None = None

    def rest(self, light: Light) -> None:
        """Sets the light that shows whenever no cue does."""
        if light != self._resting:
            self._resting = light
            if self._next_step is None or light in STATE_LIGHTS.values():
                self._show(())  # a cue never hides that a take or a deletion is under way

    def cue(self, cue: Cue) -> None:
        self._show(cue.value)

    def _show(self, steps: tuple[tuple[Light, int], ...]) -> None:
        if self._next_step:
            self._next_step.cancel()
            self._next_step = None
        if steps:
            light, duration_ms = steps[0]
            self._grippers.show(light)
            loop = asyncio.get_running_loop()
            self._next_step = loop.call_later(duration_ms / 1000, self._show, steps[1:])
        elif self._resting:
            self._grippers.show(self._resting)

    def warm_voice(self) -> None:
        """Renders the fixed prompts ahead of their first use."""
        chosen = self._choices.current
        if chosen.voice:
            texts = [*(prompt.value for prompt in Prompt), *self._more_prompts]
            self._speaker.warm([text.within(chosen.language) for text in texts], chosen.language)

    def also_warm(self, prompts: list[Text]) -> None:
        """In place of those that were given before."""
        if prompts != self._more_prompts:
            self._more_prompts = prompts
            self.warm_voice()

    def say(self, text: Text) -> None:
        chosen = self._choices.current
        if chosen.voice:
            spoken = text.within(chosen.language).replace("_", " ")
            self._speaker.say(spoken, chosen.language, chosen.volume)

    def tone(self) -> None:
        if self._choices.current.voice:
            self._speaker.tone(self._choices.current.volume)

    def alert(self) -> None:
        if self._choices.current.voice:
            self._speaker.alert(self._choices.current.volume)

    def explain(self, discard: Discard) -> None:
        """The fixed prompt is rendered ahead, so it starts at once."""
        self.say(DISCARD_PROMPTS.get(discard.reason, Prompt.FAILED).value)
        self.say(discard_words(discard).spoken)

    def announce(
        self, result: EpisodeResult, why_stopped: Text | None = None, has_arm: bool = False
    ) -> None:
        """The verdict on a take, given before the operator resets the scene."""
        if result.discard:
            self.cue(Cue.FAILED)
            self.explain(result.discard)
            return
        self.cue(Cue.SUSPECT if result.flags else Cue.SAVED)
        if why_stopped:
            self.say(why_stopped)
        if result.flags:
            codes = list(dict.fromkeys(flag.code for flag in result.flags))[:MAX_SPOKEN_FLAGS]
            self.say(SUSPECT.format(reasons=joined(FLAGS[code].spoken for code in codes)))
        elif not why_stopped:
            self.say(SAVED_ONLY if has_arm else Prompt.SAVED.value)
