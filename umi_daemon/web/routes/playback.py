"""What the console needs to play an episode."""

from aiohttp import hdrs, web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.playback.timeline import Timeline
from umi_daemon.web.api import Routes

routes = Routes()


@routes.get("/episodes/{episode_id}/timeline")
async def get_timeline(backpack: Backpack, episode_id: str) -> Timeline:
    """Poses, plots and marks on the videos' clock. Answers once the episode is prepared."""
    return await backpack.jobs.playback.timeline(episode_id)


@routes.get("/episodes/{episode_id}/videos/{slot}")
async def get_video(backpack: Backpack, episode_id: str, slot: str) -> web.FileResponse:
    """One camera's prepared MP4. Range requests work."""
    video = await backpack.jobs.playback.video(episode_id, slot)
    return web.FileResponse(video, headers={hdrs.CACHE_CONTROL: "private, no-cache"})
