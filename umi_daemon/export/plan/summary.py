"""What the pre-check and an export report. Cheap to import."""

from pathlib import Path

from umi_daemon.export.plan.usage import Usage
from umi_daemon.model.base import Model
from umi_daemon.model.errors import InvalidInputError

MAX_NAMED = 3  # in one line


class Finding(Model):
    code: str
    message: str


class EpisodeCheck(Model):
    file: Path
    episode_id: str | None = None  # unknown if the file is damaged
    task_name: str = ""
    number: int | None = None
    duration_s: float = 0
    included: bool = False
    usage: Usage | None = None  # unknown if it is blocked, or left out by choice
    blockers: list[Finding] = []
    notices: list[Finding] = []


class Precheck(Model):
    episodes: list[EpisodeCheck]
    blockers: list[Finding]  # all that stops the export; an episode's begin with its file

    @property
    def notices(self) -> list[Finding]:
        return [about(check.file, notice) for check in self.episodes for notice in check.notices]

    def raise_if_blocked(self) -> None:
        if self.blockers:
            raise refusal(self.blockers)


def about(file: Path, finding: Finding) -> Finding:
    message = finding.message.removeprefix(f"{file}: ")
    return Finding(code=finding.code, message=f"{file}: {message}")


def refusal(blockers: list[Finding]) -> InvalidInputError:
    return InvalidInputError(blockers[0].code, first_few([each.message for each in blockers]))


def first_few(items: list[str]) -> str:
    others = [f"and {len(items) - MAX_NAMED} more"] if len(items) > MAX_NAMED else []
    return "; ".join(items[:MAX_NAMED] + others)
