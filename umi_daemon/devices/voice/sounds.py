"""WAV files of phrases, rendered once and kept in a bounded cache, and of the two tones."""

import asyncio
import hashlib
import sys
import wave
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from umi_daemon.devices.voice.programs import VoiceError, run_program
from umi_daemon.model.text import ENGLISH, Language, Text

ENGINE = (sys.executable, "-P", "-m", "umi_daemon.devices.voice.engine")
# Translators: one of `espeak-ng --voices`. Chinese needs "cmn-latn-pinyin", since plain "cmn"
# reads its own pinyin as English.
VOICE = Text.in_context("espeak-ng voice", "en-us")
RENDER_S = 60
MAX_TEXT_LENGTH = 400
MAX_CACHE_BYTES = 64 * 1024 * 1024  # 25 minutes of speech

TONE_HZ = 1320
TONE_S = 0.12
TONE_RATE_HZ = 22_050
TONE_PEAK = 24_000

ALERT_HZ = (660, 494)  # falling, and far below the marker tone, but within a small speaker's range
ALERT_NOTE_S = 0.13
ALERT_PEAK = 12_000
ALERT_FILE = "alert.wav"


class Phrase(NamedTuple):
    text: str
    language: Language


def voice_of(language: Language) -> str:
    """The one that its catalogue names, or else the one that is named after it."""
    named = VOICE.within(language)
    return named if named != VOICE or language == ENGLISH else language.lower().replace("_", "-")


class Sounds:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._alert_volume: int | None = None  # that its file has
        with suppress(OSError):
            for unfinished in self._folder.glob("*.tmp"):  # left by a kill or a power cut
                unfinished.unlink()

    async def at_volume(self, phrase: Phrase | None, volume: int) -> Path:
        """A file of the phrase, or else of the tone. The next call overwrites it."""
        if phrase:
            await self.render([phrase])
        return await asyncio.to_thread(self._write_playable, phrase, volume)

    async def alert(self, volume: int) -> Path:
        """Its file is written once for a volume, since a take keeps the disk busy."""
        file = self._folder / ALERT_FILE
        if volume != self._alert_volume or not file.exists():
            self._alert_volume = None
            await asyncio.to_thread(self._write, file, TONE_RATE_HZ, _alert(), volume)
            self._alert_volume = volume
        return file

    async def render(self, phrases: Iterable[Phrase]) -> None:
        if missing := await asyncio.to_thread(self._make_room_for, phrases):
            triples = [
                (voice_of(p.language), speakable(p.text), str(self._file(p))) for p in missing
            ]
            arguments = [argument for triple in triples for argument in triple]
            await run_program("the speech engine", [*ENGINE, *arguments], RENDER_S)

    def _file(self, phrase: Phrase) -> Path:
        digest = hashlib.sha256(speakable(phrase.text).encode()).hexdigest()
        return self._folder / f"{phrase.language}-{digest[:20]}.wav"

    def _make_room_for(self, phrases: Iterable[Phrase]) -> set[Phrase]:
        """Returns those that have no sound file yet, or one that a power cut has spoilt."""
        with self._writing():
            missing = {phrase for phrase in phrases if not _is_whole(self._file(phrase))}
            if missing:
                _evict_oldest(self._folder)
            return missing

    def _write_playable(self, phrase: Phrase | None, volume: int) -> Path:
        playable = self._folder / "playing.wav"
        with self._writing():
            rate_hz, samples = _read(self._file(phrase)) if phrase else (TONE_RATE_HZ, _tone())
        self._write(playable, rate_hz, samples, volume)
        return playable

    def _write(self, path: Path, rate_hz: int, samples: bytes, volume: int) -> None:
        scaled = np.frombuffer(samples, np.int16) * (min(max(volume, 0), 100) / 100)
        with self._writing(), path.open("wb") as file, wave.open(file, "wb") as sound:
            sound.setparams((1, 2, rate_hz, 0, "NONE", ""))
            sound.writeframes(scaled.astype(np.int16).tobytes())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            yield
        except (OSError, EOFError, wave.Error) as error:
            raise VoiceError(f"cannot keep sounds in {self._folder}: {error}") from error


def speakable(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text[:MAX_TEXT_LENGTH])
    return printable.strip() or "."


def _read(path: Path) -> tuple[int, bytes]:
    with wave.open(str(path), "rb") as sound:
        samples = sound.readframes(sound.getnframes())
        if len(samples) < sound.getnframes() * sound.getsampwidth():
            raise EOFError(f"{path.name} is cut short")
        rate_hz = sound.getframerate()
    path.touch()  # marks it as recently used
    return rate_hz, samples


def _is_whole(path: Path) -> bool:
    try:
        _read(path)
    except (OSError, EOFError, wave.Error):
        return False
    return True


def _evict_oldest(folder: Path) -> None:
    with suppress(FileNotFoundError):  # a render beside this one moved a file; the next will evict
        kept_bytes = 0
        for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime_ns):
            kept_bytes += path.stat().st_size
            if kept_bytes > MAX_CACHE_BYTES:
                path.unlink()


def _tone() -> bytes:
    return _beep(TONE_HZ, TONE_S, TONE_PEAK)


def _alert() -> bytes:
    return b"".join(_beep(hz, ALERT_NOTE_S, ALERT_PEAK) for hz in ALERT_HZ)


def _beep(hz: int, seconds: float, peak: int) -> bytes:
    """It swells and fades, so that it does not click."""
    phase = np.linspace(0, 1, round(seconds * TONE_RATE_HZ))
    beep = np.sin(np.pi * phase) * np.sin(2 * np.pi * hz * seconds * phase)
    return np.asarray(peak * beep, np.int16).tobytes()
