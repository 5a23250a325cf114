"""The daemon's web application."""

from importlib import import_module
from pkgutil import iter_modules

from aiohttp import web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.web import routes
from umi_daemon.web.api import Route
from umi_daemon.web.console import add_console
from umi_daemon.web.preview.feeds import current_feeds
from umi_daemon.web.preview.previews import Previews
from umi_daemon.web.server import build_application
from umi_daemon.web.updates import Updates

PREVIEWS = web.AppKey("previews", Previews)  # to be run beside the application
ROUTES: list[Route] = [
    route
    for module in iter_modules(routes.__path__, f"{routes.__name__}.")
    for route in import_module(module.name).routes
]


def daemon_application(backpack: Backpack, **parts: object) -> web.Application:
    config, rig, clock = backpack.config, backpack.rig, backpack.clock
    previews = Previews(rig, lambda: current_feeds(rig, backpack.selection.settings))
    application = build_application(
        ROUTES,
        {"backpack": backpack, "previews": previews, "updates": Updates(backpack), **parts},
        config.http,
        config.state_folder,
        clock,
        is_recording=lambda: not backpack.controller.state.between_takes,
        redeem_spoken=backpack.rig_pairing.redeem,
        host_names=lambda: backpack.network.host_names,
    )
    application[PREVIEWS] = previews
    add_console(application)
    return application
