"""Playback shows the whole take, and prepares it if need be. Uncut, an export uses those files."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.export.exporter import Exporter
from umi_daemon.model.episode import Flag
from umi_daemon.model.errors import NotFoundError
from umi_daemon.model.text import Text
from umi_daemon.playback.timeline import PlayableTake, Timeline
from umi_daemon.processes.child import Reporter
from umi_daemon.processes.pool import ProcessPool

AT_ONCE = 2
REMEMBERED_EPISODES = 64


class Playback:
    def __init__(self, catalog: Catalog, exporter: Exporter, pool: ProcessPool) -> None:
        self._prepare = partial(prepare_episode, catalog, exporter, pool, for_export=False)
        self._turn = asyncio.Semaphore(AT_ONCE)
        self._under_way: dict[str, asyncio.Task[PlayableTake]] = {}
        self._videos: dict[str, dict[str, Path]] = {}

    async def timeline(self, episode_id: str) -> Timeline:
        return (await self._playable(episode_id)).timeline

    async def video(self, episode_id: str, slot: str) -> Path:
        videos = self._videos.get(episode_id, {})
        if slot not in videos or not await asyncio.to_thread(videos[slot].exists):
            videos = (await self._playable(episode_id)).videos
        if slot not in videos:
            message = Text(
                "This episode has no video {slot}; it has {videos}",
                slot=slot,
                videos=", ".join(videos),
            )
            raise NotFoundError("video_not_found", message)
        return videos[slot]

    async def _playable(self, episode_id: str) -> PlayableTake:
        """All who ask for an episode meanwhile share one preparation."""
        if episode_id not in self._under_way:
            self._under_way[episode_id] = asyncio.create_task(self._load(episode_id))
        return await asyncio.shield(self._under_way[episode_id])

    async def _load(self, episode_id: str) -> PlayableTake:
        try:
            async with self._turn:
                playable = await self._prepare(episode_id)
        finally:
            del self._under_way[episode_id]
        self._videos[episode_id] = playable.videos
        if len(self._videos) > REMEMBERED_EPISODES:
            del self._videos[next(iter(self._videos))]
        return playable


@asynccontextmanager
async def preparing(catalog: Catalog, exporter: Exporter, episode_id: str) -> AsyncIterator[Path]:
    """The episode's file. If it is deleted or archived meanwhile, what was prepared goes too."""
    file = await asyncio.to_thread(catalog.episodes.path, episode_id)
    try:
        yield file
    finally:
        if not await asyncio.to_thread(file.exists):
            await asyncio.to_thread(exporter.cache.drop, episode_id)


async def prepare_episode(
    catalog: Catalog,
    exporter: Exporter,
    pool: ProcessPool,
    episode_id: str,
    for_export: bool = True,
) -> PlayableTake:
    """What the preparation finds wrong becomes a flag, and the episode learns how much is used."""
    async with preparing(catalog, exporter, episode_id) as file:
        playable = await pool.call(partial(_prepare, exporter, file, for_export))
    await asyncio.to_thread(catalog.episodes.add_flags, episode_id, playable.new_flags)
    await asyncio.to_thread(catalog.episodes.set_used, episode_id, playable.used_s)
    return playable


async def measure_episode(catalog: Catalog, pool: ProcessPool, episode_id: str) -> None:
    """The same without making videos, for an episode that does not say how much of it is used."""
    episodes = catalog.episodes
    file = await asyncio.to_thread(episodes.path, episode_id)
    used_s, flags = await pool.call(partial(_measure, file))
    await asyncio.to_thread(episodes.add_flags, episode_id, flags)
    if (await asyncio.to_thread(episodes.get, episode_id)).used_s is None:  # or it is exact
        await asyncio.to_thread(episodes.set_used, episode_id, used_s)


def _prepare(exporter: Exporter, file: Path, for_export: bool, _: Reporter) -> PlayableTake:
    from umi_daemon.playback.whole_take import prepare_take

    return prepare_take(exporter, file, for_export)


def _measure(file: Path, _: Reporter) -> tuple[float, list[Flag]]:
    from umi_daemon.playback.whole_take import measure_take

    return measure_take(file)
