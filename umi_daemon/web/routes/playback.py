"""What the console needs to play an episode."""

from aiohttp import hdrs, web

from umi_daemon.jobs.timeline import Timeline
from umi_daemon.web.api import Routes
from umi_daemon.web.services import Services

routes = Routes()


@routes.get("/episodes/{episode_id}/timeline")
async def get_timeline(services: Services, episode_id: str) -> Timeline:
    """Poses, plots and marks on the videos' clock. Answers once the episode is prepared."""
    return await services.jobs.playback.timeline(episode_id)


@routes.get("/episodes/{episode_id}/videos/{slot}")
async def get_video(services: Services, episode_id: str, slot: str) -> web.FileResponse:
    """One camera's prepared MP4. Range requests work."""
    video = await services.jobs.playback.video(episode_id, slot)
    return web.FileResponse(video, headers={hdrs.CACHE_CONTROL: "private, no-cache"})
