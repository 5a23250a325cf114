"""Hears the digits of a dictation, by comparing its sound with what `espeak-ng` itself says."""

import asyncio
import io
import subprocess
import wave
from dataclasses import dataclass
from functools import cache

import numpy as np

from tests.support.programs import need
from umi_daemon.devices.voice.dictation_engine import RATE_HZ, WORDS_PER_MINUTE
from umi_daemon.devices.voice.sounds import voice_of

PAUSE_S = 0.25  # between two digits, and never within one
LEAST_LIKENESS = 0.93
WINDOW = 512


@dataclass
class Speech:
    lines: list
    volume: int
    ended: bool = False
    cut_off: bool = False

    @property
    def words(self):
        return " ".join(line.text for line in self.lines)

    @property
    def digits(self):
        return "".join(line.text if line.text.isdigit() else " " for line in self.lines).split()


def overhear(rig):
    """A list that grows by each dictation, which then takes virtual time and needs no engine."""
    speeches = []

    async def dictate(lines, volume):
        speeches.append(speech := Speech(lines, volume))
        try:
            await asyncio.sleep(sum(line.pause_s for line in lines))
            speech.ended = True
        finally:
            speech.cut_off = not speech.ended

    rig.backpack.speaker.dictate = dictate
    return speeches


def keeping_player(folder):
    """A `voice.player` that leaves each sound in `folder`, named by its number."""
    folder.mkdir()
    script = 'cp "$1" "$0/.new" && mv "$0/.new" "$0/$(ls "$0" | wc -l)"'
    return ["sh", "-c", script, str(folder)]


def digits_in(wav, language="en"):
    """Each run of digits that no other word interrupts."""
    return "".join(_digit(word, language) for word in _words(_samples(wav))).split()


def _samples(wav):
    with wave.open(io.BytesIO(wav)) as sound:
        return np.frombuffer(sound.readframes(sound.getnframes()), np.int16).astype(float)


def _words(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.01 * np.abs(samples).max())
    words = np.split(loud, np.flatnonzero(np.diff(loud) > PAUSE_S * RATE_HZ) + 1)
    return [samples[word[0] : word[-1]] for word in words]


def _spectrogram(word):
    padded = np.pad(word, (0, 2 * RATE_HZ))[: 2 * RATE_HZ // WINDOW * WINDOW]
    power = np.abs(np.fft.rfft(padded.reshape(-1, WINDOW) * np.hanning(WINDOW)))[:, :128]
    bands = np.sqrt(power.reshape(-1, 32, 4).sum(axis=2)).ravel()
    return bands / np.linalg.norm(bands)


@cache
def _known_digits(language):
    espeak = [need("espeak-ng", "espeak-ng"), "-v", voice_of(language), f"-s{WORDS_PER_MINUTE}"]
    sounds = (subprocess.check_output([*espeak, "--stdout", str(digit)]) for digit in range(10))
    return np.array([_spectrogram(_words(_samples(wav))[0]) for wav in sounds])


def _digit(word, language):
    likeness = _known_digits(language) @ _spectrogram(word)
    return str(likeness.argmax()) if likeness.max() > LEAST_LIKENESS else " "
