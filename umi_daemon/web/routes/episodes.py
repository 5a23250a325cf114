"""Episodes, and what a person can do with one."""

from asyncio import to_thread
from typing import Annotated

from aiohttp import hdrs, web
from pydantic import Field

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.catalog.models import (
    MAX_SUBTASKS,
    Episode,
    EpisodeChange,
    EpisodeFilter,
    Neighbours,
    Page,
    TrashItem,
)
from umi_daemon.model.base import Model, Prose
from umi_daemon.web.api import Paging, Routes

routes = Routes()


class EpisodeQuery(EpisodeFilter, Paging):
    pass


class SubtaskName(Model):
    name: Annotated[Prose, Field(description="Empty for the name that was recorded")]


@routes.get("/tasks/{task_id}/episodes")
async def list_episodes(backpack: Backpack, task_id: str, query: EpisodeQuery) -> Page[Episode]:
    """A task's episodes, oldest first."""
    episodes = backpack.catalog.episodes
    return await to_thread(episodes.list, task_id, query, query.limit, query.offset)


@routes.get("/episodes/{episode_id}")
async def get_episode(backpack: Backpack, episode_id: str) -> Episode:
    """One episode."""
    return await to_thread(backpack.catalog.episodes.get, episode_id)


@routes.get("/episodes/{episode_id}/neighbours")
async def get_neighbours(backpack: Backpack, episode_id: str, query: EpisodeFilter) -> Neighbours:
    """The episodes before and after it that match the filter and are not archived."""
    return await to_thread(backpack.catalog.episodes.neighbours, episode_id, query)


@routes.patch("/episodes/{episode_id}")
async def change_episode(backpack: Backpack, episode_id: str, body: EpisodeChange) -> Episode:
    """Reviews or scores an episode, corrects its instruction, or names its subtasks."""
    return await backpack.change_episode(episode_id, body)


@routes.put("/episodes/{episode_id}/subtasks/{index}")
async def name_subtask(
    backpack: Backpack,
    episode_id: str,
    index: Annotated[int, Field(ge=0, lt=MAX_SUBTASKS)],
    body: SubtaskName,
) -> Episode:
    """Names one subtask, counted from 0, and leaves the others as they are."""
    return await to_thread(backpack.catalog.episodes.name_subtask, episode_id, index, body.name)


@routes.post("/episodes/{episode_id}/rescue")
async def rescue_episode(backpack: Backpack, episode_id: str) -> Episode:
    """Makes a discarded episode ready, with the flag `rescued`."""
    return await to_thread(backpack.catalog.episodes.rescue, episode_id)


@routes.delete("/episodes/{episode_id}")
async def delete_episode(backpack: Backpack, asker: str, episode_id: str) -> TrashItem | None:
    """Moves an episode to the trash."""
    return await backpack.delete_episode(episode_id, asker)


@routes.get("/episodes/{episode_id}/file")
async def download_episode(backpack: Backpack, episode_id: str) -> web.FileResponse:
    """The raw MCAP. Range requests work."""
    path = await to_thread(backpack.catalog.episodes.path, episode_id)
    headers = {hdrs.CONTENT_DISPOSITION: f'attachment; filename="{path.name}"'}
    return web.FileResponse(path, headers=headers)
