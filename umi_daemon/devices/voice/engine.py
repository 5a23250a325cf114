"""The child process that renders speech. Its arguments are triples of voice, text and file."""

import os
import subprocess
import sys
from pathlib import Path

WORDS_PER_MINUTE = 170
NICENESS = 5  # capture comes first


class Engine:
    """It runs espeak-ng itself, since pyttsx3 can cut speech off on a busy machine."""

    def __init__(self, words_per_minute: int) -> None:
        os.nice(NICENESS)
        self._command = ["espeak-ng", "-s", str(words_per_minute), "-b", "1", "--stdin"]

    def render(self, voice: str, text: str, file: str) -> None:
        """`file` may name an inheritable descriptor. The text shows in no list of processes."""
        command = [*self._command, "-v", voice, "-w", file]
        try:
            done = subprocess.run(command, input=text.encode(), close_fds=False)
        except FileNotFoundError:
            sys.exit("it is not installed; run: sudo apt-get install espeak-ng")
        if done.returncode:
            sys.exit(done.returncode)


def main(arguments: list[str]) -> None:
    engine = Engine(WORDS_PER_MINUTE)
    for voice, text, file in zip(*[iter(arguments)] * 3, strict=True):
        unfinished = Path(f"{file}.{os.getpid()}.tmp")
        engine.render(voice, text, str(unfinished))
        unfinished.replace(file)


if __name__ == "__main__":
    main(sys.argv[1:])
