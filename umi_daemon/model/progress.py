"""How long work reports on itself."""

from collections.abc import Callable

# Called with the stage, the work done and the work in all. It may raise, to cancel the work.
Progress = Callable[[str, float, float], None]


def unobserved(stage: str, done: float, total: float) -> None:
    """The progress of work that nobody watches."""
