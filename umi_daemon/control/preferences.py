"""What the operator chose in the console, kept across restarts."""

import asyncio
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints

from umi_daemon.model.base import Model
from umi_daemon.model.files import read_json, write_json
from umi_daemon.model.text import ENGLISH, Language, find_language

OperatorName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]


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
        self.is_stored = path.exists()
        self.current = read_json(path, Choices) if self.is_stored else Choices()

    async def change(self, **values: object) -> None:
        async with self._writing:
            changed = self.current.model_copy(update=values)
            await asyncio.to_thread(write_json, self._path, changed)
            self.current, self.is_stored = changed, True

    @property
    def preferences(self) -> Preferences:
        return Preferences(**self.current.model_dump(exclude={"task_id"}))
