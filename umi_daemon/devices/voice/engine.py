"""The child process that renders speech. Its arguments are triples of voice, text and file.

pyttsx3 blocks, cannot be shut down, and calls into C, so the daemon itself never imports it.
"""

import os
import sys
import threading
from pathlib import Path

import pyttsx3

WORDS_PER_MINUTE = 170
NICENESS = 5  # capture comes first


class Engine:
    def __init__(self, words_per_minute: int) -> None:
        os.nice(NICENESS)
        try:
            self._espeak = pyttsx3.init("espeak")
        except (OSError, RuntimeError):
            sys.exit("it is not installed; run: sudo apt-get install espeak-ng")
        self._espeak.setProperty("rate", words_per_minute)
        self._finished = threading.Semaphore(0)
        self._espeak.connect("finished-utterance", lambda **_: self._finished.release())

    def render(self, voice: str, text: str, file: str) -> None:
        self._espeak.setProperty("voice", voice)
        self._espeak.save_to_file(text, file)
        self._espeak.runAndWait()
        self._finished.acquire()  # despite its name, the first `runAndWait` waits only 10 ms


def main(arguments: list[str]) -> None:
    engine = Engine(WORDS_PER_MINUTE)
    for voice, text, file in zip(*[iter(arguments)] * 3, strict=True):
        unfinished = Path(f"{file}.{os.getpid()}.tmp")
        engine.render(voice, text, str(unfinished))
        unfinished.replace(file)


if __name__ == "__main__":
    main(sys.argv[1:])
