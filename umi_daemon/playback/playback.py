"""Playback shows the whole take, and prepares it if need be. Uncut, an export uses those files.

A view of a prepared take needs no child process. One with a new trim has only its cuts planned.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.project_arm import ProjectArm
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.arm import Placement, Robot
from umi_daemon.model.episode import Flag
from umi_daemon.model.errors import InvalidInputError, NotFoundError, UmiError
from umi_daemon.model.text import Text
from umi_daemon.playback.kept import Kept, Use
from umi_daemon.playback.markup import PlayableTake
from umi_daemon.playback.played_arm import NO_ARM, NO_PLACEMENT, Figures, PlayedArm, not_judged
from umi_daemon.playback.timeline import Markup, Timeline
from umi_daemon.processes.child import Reporter
from umi_daemon.processes.pool import ProcessPool

AT_ONCE = 2
REMEMBERED_EPISODES = 64

T = TypeVar("T")


class Playback:
    def __init__(self, catalog: Catalog, exporter: Exporter, pool: ProcessPool) -> None:
        self._catalog = catalog
        self._exporter = exporter
        self._pool = pool
        self._turn = asyncio.Semaphore(AT_ONCE)
        self._arm_turn = asyncio.Lock()  # so that figures never hold the children that videos need
        self._under_way: dict[str, asyncio.Task[PlayableTake]] = {}
        self._videos: dict[str, dict[str, Path]] = {}

    async def timeline(self, episode_id: str) -> Timeline:
        playable = await self._playable(episode_id)
        return await asyncio.to_thread(lambda: playable.timeline)

    async def markup(self, episode_id: str) -> Markup:
        playable = await self._playable(episode_id)
        return await asyncio.to_thread(lambda: playable.markup)

    async def arm(self, episode_id: str, wanted: Callable[[], bool]) -> PlayedArm:
        """Waits for the videos, whose latencies place the rows. Nothing waits for it in turn.

        No work is begun for one who has left, as a viewer does who pages through the takes.
        """
        if (await asyncio.to_thread(self._arm_of, episode_id)) is None:
            return PlayedArm(verdict=NO_ARM)
        await self._playable(episode_id)
        work = partial(self._played_arm, wanted)
        return await on_take(self._catalog, self._exporter, episode_id, work)

    async def video(self, episode_id: str, slot: str, version: str | None = None) -> Path:
        """A `version` keeps a player from mixing the bytes of two files."""
        video = self._videos.get(episode_id, {}).get(slot)
        if video and version in (None, video.stem) and await asyncio.to_thread(video.exists):
            return video
        videos = (await self._playable(episode_id)).videos
        if slot not in videos:
            message = Text(
                "This episode has no video {slot}; it has {videos}",
                slot=slot,
                videos=", ".join(videos),
            )
            raise NotFoundError("video_not_found", message)
        if version not in (None, videos[slot].stem):
            message = Text("The video has been made again. Reload the page")
            raise NotFoundError("video_not_found", message)
        return videos[slot]

    async def _playable(self, episode_id: str) -> PlayableTake:
        """One at a time for each episode, and each looks for itself: an edit may lie between."""
        while earlier := self._under_way.get(episode_id):
            await asyncio.wait([earlier])
        self._under_way[episode_id] = task = asyncio.create_task(self._load(episode_id))
        return await asyncio.shield(task)

    async def _load(self, episode_id: str) -> PlayableTake:
        try:
            playable = await on_take(
                self._catalog, self._exporter, episode_id, self._kept_or_prepared
            )
            await _note(self._catalog, playable.source, playable.use, playable.new_flags)
        finally:
            del self._under_way[episode_id]
        self._videos[episode_id] = playable.videos
        if len(self._videos) > REMEMBERED_EPISODES:
            del self._videos[next(iter(self._videos))]
        return playable

    async def _kept(self, source: EpisodeFile) -> Kept:
        timed = await asyncio.to_thread(lambda: self._exporter.latencies().as_last_timed(source))
        return Kept(self._exporter, timed)

    def _arm_of(self, episode_id: str) -> ProjectArm | None:
        task = self._catalog.tasks.get(self._catalog.episodes.get(episode_id).task_id)
        return self._catalog.arms.get(task.project_id)

    async def _played_arm(self, wanted: Callable[[], bool], source: EpisodeFile) -> PlayedArm:
        arm = await asyncio.to_thread(self._arm_of, source.header.id)
        if not (arm and arm.placement and arm.key):
            return PlayedArm(verdict=NO_PLACEMENT if arm else NO_ARM)
        kept = await self._kept(source)
        read = partial(kept.figures, arm.key)
        work = partial(_draw, kept, arm.key, arm.robot, arm.placement)
        if not (figures := await asyncio.to_thread(read)):
            async with self._arm_turn:
                if not wanted():
                    raise ConnectionResetError("the client left while it waited")
                try:
                    figures = await asyncio.to_thread(read) or await self._pool.call(work)
                except InvalidInputError as error:
                    if not await asyncio.to_thread(source.path.exists):
                        raise
                    return PlayedArm(verdict=not_judged(error.message))
        return await asyncio.to_thread(PlayedArm.of, figures)

    async def _kept_or_prepared(self, source: EpisodeFile) -> PlayableTake:
        exporter, kept = self._exporter, await self._kept(source)
        if whole := await asyncio.to_thread(kept.whole):
            use = await asyncio.to_thread(kept.use)
            use = use or await self._pool.call(partial(_measure, exporter, source))
            return PlayableTake(source, kept.folder, whole, use)
        async with self._turn:
            return await self._pool.call(partial(_prepare, exporter, source, False))


async def on_take(
    catalog: Catalog,
    exporter: Exporter,
    episode_id: str,
    work: Callable[[EpisodeFile], Awaitable[T]],
) -> T:
    """Begins again if it fails because the take has moved to another task.

    If the take is deleted or archived meanwhile, what was prepared goes too.
    """
    file = await asyncio.to_thread(catalog.episodes.path, episode_id)
    try:
        return await work(await asyncio.to_thread(EpisodeFile.read, file))
    except (UmiError, OSError):
        if await asyncio.to_thread(_file_now, catalog, episode_id) in (file, None):
            raise
    finally:
        if not await asyncio.to_thread(_file_now, catalog, episode_id):
            await asyncio.to_thread(exporter.cache.drop, episode_id)
    return await on_take(catalog, exporter, episode_id, work)


def _file_now(catalog: Catalog, episode_id: str) -> Path | None:
    with suppress(UmiError):
        if (file := catalog.episodes.path(episode_id)).exists():
            return file
    return None


async def prepare_episode(
    catalog: Catalog, exporter: Exporter, pool: ProcessPool, episode_id: str
) -> None:
    """Makes what playback and a default export need."""

    async def prepare(source: EpisodeFile) -> None:
        playable = await pool.call(partial(_prepare, exporter, source, True))
        await _note(catalog, source, playable.use, playable.new_flags)

    await on_take(catalog, exporter, episode_id, prepare)


async def measure_episode(
    catalog: Catalog, exporter: Exporter, pool: ProcessPool, episode_id: str
) -> None:
    """Finds how much of the take a default export uses, without making videos."""

    async def measure(source: EpisodeFile) -> None:
        use = await pool.call(partial(_measure, exporter, source))
        await _note(catalog, source, use, use.flags)

    await on_take(catalog, exporter, episode_id, measure)


async def _note(catalog: Catalog, source: EpisodeFile, use: Use, flags: list[Flag]) -> None:
    """What was found wrong becomes a flag, and the episode learns how much of it is used."""
    episodes, episode_id = catalog.episodes, source.header.id
    await asyncio.to_thread(episodes.add_flags, episode_id, flags)
    await asyncio.to_thread(episodes.set_used, episode_id, use.usage.used_s, source.sidecar.trim)


def _prepare(
    exporter: Exporter, source: EpisodeFile, for_export: bool, _: Reporter
) -> PlayableTake:
    from umi_daemon.playback.whole_take import prepare_take

    return prepare_take(exporter, source, for_export)


def _measure(exporter: Exporter, source: EpisodeFile, _: Reporter) -> Use:
    from umi_daemon.playback.whole_take import measure_take

    return measure_take(exporter, source)


def _draw(kept: Kept, arm_key: str, robot: Robot, placement: Placement, _: Reporter) -> Figures:
    from umi_daemon.playback.build_figures import build_figures

    figures = build_figures(kept, robot, placement)
    kept.keep_figures(arm_key, figures)
    return figures
