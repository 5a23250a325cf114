"""The daemon's web application."""

from aiohttp import web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.web.console import add_console
from umi_daemon.web.routes import (
    calibration,
    episodes,
    exports,
    jobs,
    live,
    playback,
    preview,
    projects,
    recording,
    robot,
    system,
    trash,
    uploads,
)
from umi_daemon.web.server import build_application

SUBJECTS = (
    live,
    preview,
    recording,
    robot,
    projects,
    episodes,
    trash,
    playback,
    exports,
    uploads,
    jobs,
    calibration,
    system,
)
ROUTES = [route for subject in SUBJECTS for route in subject.routes]


def daemon_application(backpack: Backpack) -> web.Application:
    config = backpack.config
    application = build_application(
        ROUTES,
        backpack,
        config.http,
        config.data_dir,
        backpack.clock,
        is_recording=lambda: not backpack.controller.state.between_takes,
    )
    add_console(application)
    return application
