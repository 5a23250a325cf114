"""What the operator chose in the console, kept across restarts."""

import asyncio
import logging
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints

from umi_daemon.model.base import Model
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json, write_json
from umi_daemon.model.text import ENGLISH, Language, find_language

OperatorName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]

log = logging.getLogger(__name__)


class Preferences(Model):
    operator: OperatorName = ""
    voice: bool = True
    volume: Annotated[int, Field(ge=0, le=100)] = 80
    language: Language = ENGLISH


class Choices(Preferences):
    model_config = ConfigDict(extra="ignore")  # a newer version may add to its file

    task_id: str | None = None
    # The catalogue of a stored language may have been removed since.
    language: Annotated[str, BeforeValidator(lambda tag: find_language(str(tag)) or ENGLISH)] = (
        ENGLISH
    )


class ChoiceFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._writing = asyncio.Lock()
        self.current, self.is_stored = Choices(), False
        try:
            if path.exists():
                self.current, self.is_stored = read_json(path, Choices), True
        except InvalidInputError as error:  # no task is selected then, so somebody will look
            log.warning("The operator, the voice and the task must be chosen again: %s", error)

    async def change(self, **values: object) -> None:
        async with self._writing:
            changed = self.current.model_copy(update=values)
            await asyncio.to_thread(write_json, self._path, changed)
            self.current, self.is_stored = changed, True

    @property
    def preferences(self) -> Preferences:
        return Preferences(**self.current.model_dump(exclude={"task_id"}))
