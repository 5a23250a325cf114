"""What a collection script is, and what it is given for each attempt."""

import random
import sys
import traceback
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Protocol, runtime_checkable

from umi_daemon.client import Client, Take
from umi_daemon.model.errors import InvalidInputError

STEPS = ("reset", "run", "succeeded")


@dataclass
class Attempt:
    client: Client
    number: int  # from 0, counting failures too
    speed: float  # 2 is twice as fast
    random: random.Random
    take: Take | None = None  # None during the reset, and in a dry run
    failed_subtasks: list[str] = field(default_factory=list)
    edits: dict[str, object] = field(default_factory=dict)  # made to its episode, once it is saved

    def mark(self, name: str, succeeded: bool = True) -> None:
        """Ends a subtask."""
        if self.take:
            self.take.mark(name, succeeded)
        if not succeeded:
            self.failed_subtasks.append(name)

    def sleep(self, seconds: float) -> None:
        """For as long as `seconds` of the task take at this attempt's speed."""
        self.client.clock.sleep(seconds / self.speed)


@runtime_checkable
class Script(Protocol):
    """A module with these three functions is one too."""

    def reset(self, attempt: Attempt) -> None: ...
    def run(self, attempt: Attempt) -> None: ...
    def succeeded(self, attempt: Attempt) -> bool: ...


def load_script(path: Path) -> Script:
    """It can import its neighbours, as if Python had been asked to run it."""
    if not path.is_file():
        message = f"{path}: no such file; the built-in scripts are pick-and-place and replay"
        raise InvalidInputError("invalid_script", message)
    module = sys.modules["umi_script"] = ModuleType("umi_script")
    module.__file__ = str(path)
    sys.path.insert(0, str(path.resolve().parent))
    try:
        SourceFileLoader(module.__name__, str(path)).exec_module(module)
    except Exception as error:
        raise InvalidInputError("invalid_script", describe_exception(error)) from None
    if not isinstance(module, Script):
        missing = ", ".join(f"{step}(attempt)" for step in STEPS if not hasattr(module, step))
        raise InvalidInputError("invalid_script", f"{path}: does not define {missing}")
    return module


def describe_exception(error: Exception) -> str:
    """One line, with the last place in the script that it passed through."""
    lines = [
        f"{frame.f_code.co_filename}:{line}: "
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == "umi_script"
    ]
    return f"{''.join(lines[-1:])}{type(error).__name__}: {error}"
