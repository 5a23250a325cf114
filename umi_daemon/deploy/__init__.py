"""From a robot's live frames, poses and widths to a policy's input, and from its actions back.

The exporter makes its rows and pictures with this same code. It needs only numpy and OpenCV, runs
on Python 3.9, and imports nothing else of ours, so the folder can be copied beside any trainer.
"""

from .deployment import Deployment, Observation, Target
from .history import StaleError

__all__ = ["Deployment", "Observation", "StaleError", "Target"]
