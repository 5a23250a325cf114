"""What a check found."""

from enum import StrEnum

from umi_daemon.model.base import Model


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"  # recording works, but not as well as it could
    PROBLEM = "problem"  # recording is refused, or its data would be wrong


class Finding(Model):
    subject: str
    level: Level
    text: str


def ok(subject: str, text: str) -> Finding:
    return Finding(subject=subject, level=Level.OK, text=text)


def warning(subject: str, text: str) -> Finding:
    return Finding(subject=subject, level=Level.WARNING, text=text)


def problem(subject: str, text: str) -> Finding:
    return Finding(subject=subject, level=Level.PROBLEM, text=text)
