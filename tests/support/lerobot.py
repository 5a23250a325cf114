"""One process of the real lerobot, which calls the scripts in `tests/trainers/lerobot_scripts`."""

import os
import subprocess
from contextlib import contextmanager
from multiprocessing import Pipe
from pathlib import Path

ROOT = Path(__file__).parents[2]


class LerobotError(Exception):
    """Its text is the traceback in that process."""


@contextmanager
def running_lerobot(python, home):
    """Gives a function that calls "script.function" there. What it prints is the test's output."""
    ours, theirs = Pipe()
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(home), "TORCH_HOME": str(home)}
    # A second thread would cost more than it saves, beside another test.
    env = os.environ | offline | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    command = [python, ROOT / "tests/trainers/lerobot_scripts/serve.py", str(theirs.fileno())]

    def call(name, *arguments, **options):
        ours.send((name, arguments, options))
        try:
            answer, problem = ours.recv()
        except BaseException:
            process.kill()  # or else the next test would get this one's answer
            raise
        if problem:
            raise LerobotError(problem)
        return answer

    with subprocess.Popen(command, env=env, cwd=home, pass_fds=[theirs.fileno()]) as process, ours:
        theirs.close()
        yield call
