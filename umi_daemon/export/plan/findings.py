"""What an export tells its user: a notice, or a reason why it cannot go on."""

from pathlib import Path
from typing import Self

from umi_daemon.model.episode import Flag
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.flag_words import flag_words
from umi_daemon.model.settings import RobotSchema
from umi_daemon.model.text import Text, Translated, joined

MAX_NAMED = 3  # in one line


class Finding(Translated):
    code: str
    message: str

    @classmethod
    def of(cls, error: InvalidInputError) -> Self:
        return cls(code=error.code, message=error.message)


NO_EPISODES = Finding(code="no_episodes", message=Text("there is no episode to export"))


def about(file: Path, finding: Finding) -> Finding:
    if finding.message.startswith(f"{file}: "):
        return finding
    return Finding(code=finding.code, message=joined([str(file), finding.message], ": "))


def left_out(reason: Finding) -> Finding:
    return Finding(code=reason.code, message=Text("{reason}; left out", reason=reason.message))


def left_out_for(flag: Flag, code: str, robot: RobotSchema | None) -> Finding:
    message = Text("left out for a fault. {flag}", flag=flag_words(flag, robot))
    return Finding(code=code, message=message)


def with_way_out(blocker: Finding) -> Finding:
    message = Text("{reason} (--skip-blocked exports the other episodes)", reason=blocker.message)
    return Finding(code=blocker.code, message=message)


def refusal(blockers: list[Finding]) -> InvalidInputError:
    return InvalidInputError(blockers[0].code, first_few([each.message for each in blockers]))


def first_few(items: list[str]) -> str:
    more = len(items) - MAX_NAMED
    others = [Text("and {count} more", count=more)] if more > 0 else []
    return joined([*items[:MAX_NAMED], *others], Text.in_context("list of sentences", "; "))
