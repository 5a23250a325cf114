"""What the console needs to play an episode."""

import asyncio
from http import HTTPStatus
from pathlib import Path

from aiohttp import hdrs, web
from pydantic import Field

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.model.base import Model
from umi_daemon.playback.played_arm import PlayedArm
from umi_daemon.playback.timeline import Markup, Timeline
from umi_daemon.web.api import Routes

# A browser opens six connections to a host, and a video that has read far enough ahead keeps its
# own until the answer ends. An answer of this size fits the browser's buffers, so it always ends.
PIECE_BYTES = 256 * 1024

routes = Routes()


class VideoQuery(Model):
    version: str | None = Field(default=None, description="The timeline's; any other is refused")
    in_pieces: bool = Field(default=False, description="Answer a range with at most 256 KiB of it")


@routes.get("/episodes/{episode_id}/timeline")
async def get_timeline(backpack: Backpack, episode_id: str) -> Timeline:
    """Poses, plots and marks on the videos' clock. Answers once the episode is prepared."""
    return await backpack.jobs.playback.timeline(episode_id)


@routes.get("/episodes/{episode_id}/timeline/markup")
async def get_markup(backpack: Backpack, episode_id: str) -> Markup:
    """Only the part of the timeline that an edit can change: trim, marks, flags and cuts."""
    return await backpack.jobs.playback.markup(episode_id)


@routes.get("/episodes/{episode_id}/arm")
async def get_played_arm(backpack: Backpack, request: web.Request, episode_id: str) -> PlayedArm:
    """The project's target arm as a stick figure that follows the take, and where it cannot."""
    return await backpack.jobs.playback.arm(episode_id, lambda: request.transport is not None)


@routes.get("/episodes/{episode_id}/videos/{slot}")
async def get_video(
    backpack: Backpack, request: web.Request, episode_id: str, slot: str, query: VideoQuery
) -> web.StreamResponse:
    """One camera's prepared MP4. Range requests work."""
    video = await backpack.jobs.playback.video(episode_id, slot, query.version)
    if query.in_pieces and (piece := await asyncio.to_thread(_piece, video, request)):
        return piece
    return web.FileResponse(video, headers={hdrs.CACHE_CONTROL: "private, no-cache"})


def _piece(video: Path, request: web.Request) -> web.Response | None:
    """None unless a part of the file is asked for. aiohttp answers all other requests."""
    try:
        asked = request.http_range
    except ValueError:
        return None
    size_bytes = video.stat().st_size
    wanted = range(size_bytes)[asked][:PIECE_BYTES]
    if asked.start is None or not wanted:
        return None
    with video.open("rb") as file:
        file.seek(wanted.start)
        content = file.read(len(wanted))
    headers = {
        hdrs.ACCEPT_RANGES: "bytes",
        hdrs.CONTENT_RANGE: f"bytes {wanted[0]}-{wanted[-1]}/{size_bytes}",
        hdrs.CACHE_CONTROL: "no-store",  # Chromium's cache asks again for a range that came short
    }
    return web.Response(
        body=content, status=HTTPStatus.PARTIAL_CONTENT, headers=headers, content_type="video/mp4"
    )
