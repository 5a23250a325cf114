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


def main(arguments: list[str]) -> None:
    os.nice(NICENESS)
    try:
        engine = pyttsx3.init("espeak")
    except (OSError, RuntimeError):
        sys.exit("it is not installed; run: sudo apt-get install espeak-ng")
    engine.setProperty("rate", WORDS_PER_MINUTE)
    finished = threading.Semaphore(0)
    engine.connect("finished-utterance", lambda **_: finished.release())
    for voice, text, file in zip(*[iter(arguments)] * 3, strict=True):
        unfinished = Path(f"{file}.{os.getpid()}.tmp")
        engine.setProperty("voice", voice)
        engine.save_to_file(text, str(unfinished))
        engine.runAndWait()
        finished.acquire()  # despite its name, the first `runAndWait` waits only 10 ms
        unfinished.replace(file)


if __name__ == "__main__":
    main(sys.argv[1:])
