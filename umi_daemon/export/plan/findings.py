"""What an export tells its user: a notice, or a reason why it cannot go on."""

from pathlib import Path
from typing import Self

from umi_daemon.model.base import Model
from umi_daemon.model.errors import InvalidInputError

MAX_NAMED = 3  # in one line


class Finding(Model):
    code: str
    message: str

    @classmethod
    def of(cls, error: InvalidInputError) -> Self:
        return cls(code=error.code, message=error.message)


NO_EPISODES = Finding(code="no_episodes", message="there is no episode to export")


def about(file: Path, finding: Finding) -> Finding:
    message = finding.message.removeprefix(f"{file}: ")
    return Finding(code=finding.code, message=f"{file}: {message}")


def left_out(reason: Finding) -> Finding:
    return Finding(code=reason.code, message=f"{reason.message}; left out")


def with_way_out(blocker: Finding) -> Finding:
    message = f"{blocker.message} (--skip-blocked exports the other episodes)"
    return Finding(code=blocker.code, message=message)


def refusal(blockers: list[Finding]) -> InvalidInputError:
    return InvalidInputError(blockers[0].code, first_few([each.message for each in blockers]))


def first_few(items: list[str]) -> str:
    others = [f"and {len(items) - MAX_NAMED} more"] if len(items) > MAX_NAMED else []
    return "; ".join(items[:MAX_NAMED] + others)
