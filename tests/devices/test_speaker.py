import asyncio
import os
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest

from tests.support.listening import digits_in
from tests.support.programs import need
from tests.support.waiting import PATIENCE_S, until
from tests.support.wire import running
from umi_daemon.devices.speaker import MAX_WAITING, Speaker
from umi_daemon.devices.voice import sounds
from umi_daemon.devices.voice.dictation import Line
from umi_daemon.model.config import VoiceConfig

ESPEAK = need("espeak-ng", "espeak-ng")


@pytest.fixture
def speaker(tmp_path):
    """Its player keeps a numbered copy of each sound, which `heard` reads."""
    (tmp_path / "heard").mkdir()
    player = ["sh", "-c", 'cp "$1" "$0/$(ls "$0" | wc -l)"', str(tmp_path / "heard")]
    return Speaker(VoiceConfig(player=player), tmp_path / "voice")


@pytest.fixture
def patient(monkeypatch):
    """In real time, a busy machine can make any alert late."""
    monkeypatch.setattr("umi_daemon.devices.speaker.ALERT_LATE_S", PATIENCE_S)
    monkeypatch.setattr("umi_daemon.devices.speaker.ALERT_S", PATIENCE_S)


@pytest.fixture
def heard(tmp_path):
    return lambda: [samples_of(path) for path in sorted((tmp_path / "heard").iterdir())]


def samples_of(path):
    with wave.open(str(path)) as sound:
        return np.frombuffer(sound.readframes(sound.getnframes()), np.int16).astype(float)


def voiced_s(samples):
    loud = np.flatnonzero(np.abs(samples) > 500)
    return (loud[-1] - loud[0]) / 22_050


async def test_each_warmed_prompt_is_spoken_in_its_language_with_no_engine(
    speaker, heard, tmp_path, monkeypatch
):
    prompts = [
        ("Saved", "en-us"),
        ("The left hand is too high", "en-us"),
        ("开始录制", "cmn-latn-pinyin"),
    ]
    languages = ["en", "en", "zh"]
    for (text, _), language in zip(prompts, languages, strict=True):
        speaker.warm([text], language)
    async with running(speaker):
        await until(lambda: len(list(tmp_path.glob("voice/*.wav"))) == 3)
        monkeypatch.setattr(sounds, "ENGINE", ["false"])
        for (text, _), language in zip(prompts, languages, strict=True):
            assert (await speaker.preview(text, language, 100)).played
    for (text, voice), samples in zip(prompts, heard(), strict=True):
        reference = [ESPEAK, "-v", voice, "-s", "170", "-w", tmp_path / "reference.wav", text]
        await (await asyncio.create_subprocess_exec(*reference)).wait()
        expected_s = voiced_s(samples_of(tmp_path / "reference.wav"))
        assert voiced_s(samples) == pytest.approx(expected_s, rel=0.1)


async def test_sounds_play_in_order_at_their_volume(speaker, heard):
    async with running(speaker):
        speaker.say("-- odd\0text $(x)", "en", 100)
        speaker.tone(80)
        result = await speaker.preview("-- odd\0text $(x)", "en", 25)
    loud, tone, quiet = heard()
    assert np.abs(quiet - loud / 4).max() <= 1 < loud.max()
    assert np.abs(np.fft.rfft(tone, 22_050)).argmax() == pytest.approx(sounds.TONE_HZ, abs=2)
    assert result.played and result.output.startswith("sh") and speaker.last == result


async def test_the_alert_is_softer_and_lower_than_the_marker_tone_and_follows_the_volume(
    speaker, heard, patient
):
    async with running(speaker):
        await speaker.tone(80)
        await asyncio.gather(speaker.alert(80), speaker.alert(80))  # as for both hands at once
        await speaker.alert(20)
    tone, loud, quiet = heard()
    assert np.abs(quiet - loud / 4).max() <= 1 < loud.max() < 0.6 * tone.max()
    assert np.abs(np.fft.rfft(loud, 22_050)).argmax() < 0.6 * sounds.TONE_HZ


async def test_the_alert_waits_for_no_other_sound(tmp_path, patient):
    endless_but_for_the_alert = 'case "$1" in *alert.wav) ;; *) touch "$0"; exec sleep 600;; esac'
    config = VoiceConfig(player=["sh", "-c", endless_but_for_the_alert, str(tmp_path / "begun")])
    async with running(Speaker(config, tmp_path / "voice")) as speaker:
        playing, waiting = speaker.tone(50), speaker.tone(50)
        await until((tmp_path / "begun").exists)
        assert (await speaker.alert(50)).played
        assert not playing.done() and not waiting.done()


@pytest.mark.virtual_time
async def test_an_alert_that_the_disk_holds_up_is_not_played_late(
    speaker, heard, clock, monkeypatch
):
    write = sounds.Sounds._write
    monkeypatch.setattr(sounds.Sounds, "_write", lambda *args: (clock.sleep(1), write(*args)))
    async with running(speaker):
        assert "too slow" in (await speaker.alert(50)).problem
        assert not heard()


def test_a_phrase_that_a_crash_cut_short_is_cleared_away(tmp_path):
    for name in ("en-whole.wav", "en-cut.wav.12.tmp"):
        (tmp_path / name).touch()
    sounds.Sounds(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["en-whole.wav"]


async def test_a_spoilt_file_is_rendered_again_and_old_files_make_room(speaker, heard, tmp_path):
    async with running(speaker):
        await speaker.preview("Saved", "en", 100)
        (cached,) = tmp_path.glob("voice/en-*.wav")
        os.truncate(cached, 999)
        old = tmp_path / "voice/en-old.wav"
        old.touch()
        os.truncate(old, sounds.MAX_CACHE_BYTES)
        os.utime(old, (0, 0))
        await speaker.preview("Saved", "en", 100)
    first, second = heard()
    assert voiced_s(second) == pytest.approx(voiced_s(first), rel=0.1)
    assert not old.exists()


def test_the_engine_waits_for_a_first_sentence_that_is_slow_to_render(tmp_path):
    sound = tmp_path / "long.wav"
    subprocess.run([*sounds.ENGINE, "en", "The take was saved. " * 40, sound], check=True)
    assert voiced_s(samples_of(sound)) > 30


async def test_a_missing_engine_is_reported_and_the_tone_still_plays(speaker, heard, monkeypatch):
    monkeypatch.setattr(sounds, "ENGINE", ["env", "PATH=/nowhere", *sounds.ENGINE])
    async with running(speaker):
        speaker.tone(50)
        result = await speaker.preview("Saved", "en", 50)
    assert not result.played and "apt-get install espeak-ng" in result.problem
    assert len(heard()) == 1


@pytest.mark.parametrize(
    ("player", "problem"),
    [
        (["no-such-player"], "cannot run the audio player no-such-player"),
        (["sh", "-c", "echo noise >&2; echo no soundcards >&2; exit 1"], "failed: no soundcards"),
        (["false"], "exit status 1"),
    ],
)
async def test_a_missing_audio_output_is_reported(tmp_path, player, problem):
    async with running(Speaker(VoiceConfig(player=player), tmp_path)) as speaker:
        speaker.tone(50)
        result = await until(lambda: speaker.last)
    assert not result.played and problem in result.problem


async def test_a_cache_that_cannot_be_written_is_reported(speaker, tmp_path):
    (tmp_path / "voice").touch()
    async with running(speaker):
        assert "cannot keep sounds" in (await speaker.preview("Saved", "en", 50)).problem


async def test_a_player_that_hangs_builds_no_backlog_and_is_ended_with_the_daemon(tmp_path):
    pid_file = tmp_path / "pid"
    pid_file.touch()
    config = VoiceConfig(player=["sh", "-c", 'echo $$ > "$0"; exec sleep 600', str(pid_file)])
    async with running(Speaker(config, tmp_path / "voice")) as speaker:
        speaker.tone(50)
        pid = await until(lambda: pid_file.read_text().strip())
        overtaken = asyncio.create_task(speaker.preview("Saved", "en", 50))
        await asyncio.sleep(0)
        for _ in range(MAX_WAITING):
            speaker.tone(50)
        assert "newer prompts" in (await overtaken).problem
    assert not Path("/proc", pid).exists()


async def test_a_dictation_needs_no_disk_and_is_broken_off_for_the_next_sound(tmp_path):
    pid_file = tmp_path / "pid"
    pid_file.touch()
    endless_if_dictated = 'case "$1" in /dev/fd/*) echo $$ > "$0"; exec sleep 600;; esac'
    config = VoiceConfig(player=["sh", "-c", endless_if_dictated, str(pid_file)])
    async with running(Speaker(config, tmp_path / "voice")) as speaker:
        dictating = asyncio.create_task(speaker.dictate([Line("1", "en", 0)], 50))
        pid = await until(lambda: pid_file.read_text().strip())
        assert not (tmp_path / "voice").exists()
        tone = speaker.tone(50)
        dictating.cancel()
        assert (await tone).played and not Path("/proc", pid).exists()


@pytest.mark.parametrize(
    ("options", "broken", "heard_on"),
    [
        ([], "plughw:0,7", ["plughw:0,3", "plughw:12,0"]),
        ([], "plughw*", ["default"]),  # a desktop's sound server has them
        (["-D", "sysdefault:CARD=USB"], "none", ["sysdefault:CARD=USB"]),
        (["-D", "sysdefault:CARD=USB"], "sys*", ["plughw:0,3", "plughw:0,7", "plughw:12,0"]),
    ],
)
async def test_a_dictation_is_heard_on_every_output_unless_the_chosen_one_works(
    tmp_path, monkeypatch, options, broken, heard_on
):
    (heard := tmp_path / "heard").mkdir()
    (aplay := tmp_path / "aplay").write_text(
        "#!/bin/sh\ndevice=${3:-default}; shift $(($# - 1))\n"
        f'case $device in {broken}) exit 1;; esac; cp "$1" "{heard}/$device"'
    )
    aplay.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    speaker = Speaker(VoiceConfig(player=["aplay", "-q", *options]), tmp_path, tmp_path)
    for plugged_in_later in ("card0/pcm3p", "card0/pcm7p", "card1/pcm0c", "card12/pcm0p"):
        (tmp_path / plugged_in_later).mkdir(parents=True)
    assert (await speaker.dictate([Line("4", "en", 0.3), Line("7", "en", 0.3)], 80)).played
    digits = {each.name: digits_in(each.read_bytes()) for each in heard.iterdir()}
    assert digits == {device: ["47"] for device in heard_on}
