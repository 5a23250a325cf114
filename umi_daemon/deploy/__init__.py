"""From a robot's live frames, poses and widths to a policy's input, and from its actions back.

The exporter makes its rows and pictures with this same code. It needs only numpy and OpenCV, runs
on Python 3.9, and imports nothing else of ours, so the folder can be copied beside any trainer.
"""

from typing import TYPE_CHECKING

from .history import StaleError

__all__ = ["Deployment", "Observation", "StaleError", "Target"]

if TYPE_CHECKING:
    from .deployment import Deployment, Observation, Target
else:

    def __getattr__(name):
        """OpenCV is loaded only with these, so that the daemon can use `poses` without it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import deployment

        return getattr(deployment, name)
