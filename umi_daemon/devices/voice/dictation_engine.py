"""The child process that renders a dictation.

Its argument is a file with a volume and triples of voice, text and pause, as JSON. It puts the
sound in their place, so that neither is seen in the list of processes.
"""

import json
import os
import sys
import wave
from array import array
from functools import cache
from pathlib import Path

from umi_daemon.devices.voice.engine import Engine

WORDS_PER_MINUTE = 140
RATE_HZ = 22_050  # espeak-ng's


def main(file: str) -> None:
    volume, lines = json.loads(Path(file).read_text())
    engine = Engine(WORDS_PER_MINUTE)
    scratch = f"/dev/fd/{os.memfd_create('line', flags=0)}"  # which espeak-ng inherits

    @cache
    def samples_of(voice: str, text: str) -> bytes:
        engine.render(voice, text, scratch)
        with wave.open(scratch) as line:
            samples = array("h", line.readframes(line.getnframes()))
        while samples and not samples[-1]:  # the pause is ours to choose
            samples.pop()
        return array("h", (sample * volume // 100 for sample in samples)).tobytes()

    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        for voice, text, pause_s in lines:
            sound.writeframes(samples_of(voice, text) + bytes(2 * round(pause_s * RATE_HZ)))


if __name__ == "__main__":
    main(sys.argv[1])
