"""Projects and their tasks."""

from asyncio import to_thread
from typing import Annotated

from pydantic import Field

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.catalog.models import (
    Declaration,
    NewProject,
    NewTask,
    Page,
    Project,
    ProjectChange,
    SearchResult,
    Task,
    TaskChange,
    TrashItem,
)
from umi_daemon.jobs.suitability import require_suited
from umi_daemon.model.base import Model
from umi_daemon.model.settings import CameraSource, CaptureSettings
from umi_daemon.web.api import Paging, Routes

routes = Routes()


class TypedName(Model):
    name: Annotated[str, Field(description="The name of what is to be deleted, as confirmation")]


class NewSource(Model):
    source: CameraSource = Field(repr=False)


class Search(Paging):
    text: Annotated[str, Field(max_length=200, description="Words that must all occur")] = ""


@routes.get("/search")
async def search(backpack: Backpack, query: Search) -> SearchResult:
    """Finds projects by their name, and tasks by their name, instruction and project's name."""
    return await to_thread(backpack.catalog.search, query.text, query.limit, query.offset)


@routes.post("/projects")
async def create_project(backpack: Backpack, body: NewProject) -> Project:
    """Creates a project. Its first take freezes its capture settings."""
    return await backpack.create_project(body)


@routes.get("/projects")
async def list_projects(backpack: Backpack, query: Paging) -> Page[Project]:
    """The projects."""
    return await to_thread(backpack.catalog.projects.list, query.limit, query.offset)


@routes.get("/projects/{project_id}")
async def get_project(backpack: Backpack, project_id: str) -> Project:
    """One project."""
    return await to_thread(backpack.catalog.projects.get, project_id)


@routes.patch("/projects/{project_id}")
async def change_project(backpack: Backpack, project_id: str, body: ProjectChange) -> Project:
    """Changes a project's name, upload destination, trainer or longest take."""
    return await backpack.change_project(project_id, body)


@routes.get("/projects/{project_id}/declaration")
async def get_declaration(backpack: Backpack, project_id: str) -> Declaration:
    """What would create a project like it, and whether its capture settings are frozen."""
    return await to_thread(backpack.catalog.projects.declaration, project_id)


@routes.put("/projects/{project_id}/settings")
async def correct_settings(backpack: Backpack, project_id: str, body: CaptureSettings) -> Project:
    """Replaces the capture settings of a project that has no takes, not even in the trash."""
    projects = backpack.catalog.projects
    async with backpack.controller.between_takes():
        require_suited((await to_thread(projects.get, project_id)).trainer, body.capture_mode)
        return await to_thread(projects.correct, project_id, body)


@routes.put("/projects/{project_id}/cameras/{slot}")
async def set_camera_source(
    backpack: Backpack, project_id: str, slot: str, body: NewSource
) -> Project:
    """Gives a robot's camera another address, as after its password was changed."""
    return await backpack.set_camera_source(project_id, slot, body.source)


@routes.delete("/projects/{project_id}")
async def delete_project(
    backpack: Backpack, asker: str, project_id: str, query: TypedName
) -> TrashItem | None:
    """Moves a project to the trash, with all its tasks and episodes."""
    return await backpack.delete_project(project_id, query.name, asker)


@routes.post("/projects/{project_id}/tasks")
async def create_task(backpack: Backpack, project_id: str, body: NewTask) -> Task:
    """Creates a task."""
    return await to_thread(backpack.catalog.tasks.create, project_id, body)


@routes.get("/projects/{project_id}/tasks")
async def list_tasks(backpack: Backpack, project_id: str, query: Paging) -> Page[Task]:
    """A project's tasks."""
    return await to_thread(backpack.catalog.tasks.list, project_id, query.limit, query.offset)


@routes.get("/tasks/{task_id}")
async def get_task(backpack: Backpack, task_id: str) -> Task:
    """One task, with its progress."""
    return await to_thread(backpack.catalog.tasks.get, task_id)


@routes.patch("/tasks/{task_id}")
async def change_task(backpack: Backpack, task_id: str, body: TaskChange) -> Task:
    """Changes a task's name, instruction or targets."""
    return await backpack.change_task(task_id, body)


@routes.delete("/tasks/{task_id}")
async def delete_task(
    backpack: Backpack, asker: str, task_id: str, query: TypedName
) -> TrashItem | None:
    """Moves a task to the trash, with all its episodes."""
    return await backpack.delete_task(task_id, query.name, asker)
