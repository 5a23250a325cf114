"""What the operator chose in the console, kept across restarts."""

import asyncio
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from umi_daemon.model.base import Language, Model
from umi_daemon.model.files import read_json, write_json

OperatorName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]


class Preferences(Model):
    operator: OperatorName = ""
    voice: bool = True
    volume: Annotated[int, Field(ge=0, le=100)] = 80
    language: Language = Language.EN


class Choices(Preferences):
    task_id: str | None = None


class ChoiceFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writing = asyncio.Lock()
        self.current = read_json(path, Choices) if path.exists() else Choices()

    async def change(self, **values: object) -> None:
        async with self._writing:
            changed = self.current.model_copy(update=values)
            await asyncio.to_thread(write_json, self._path, changed)
            self.current = changed

    @property
    def preferences(self) -> Preferences:
        return Preferences(**self.current.model_dump(exclude={"task_id"}))
