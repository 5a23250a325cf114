"""The `umi` command. Each command imports what it needs when it runs, so all start quickly."""

import sys
from copy import deepcopy
from importlib import import_module

import typer

from umi_daemon.cli.paths import with_typed_paths
from umi_daemon.model.errors import UmiError

# In the order of `--help`, each with the module of this package that defines it, and with its
# function if that has another name.
COMMANDS = {
    "demo": "demo",
    "doctor": "doctor",
    "collect": "collect",
    "bridge": "bridge",
    "list": "listing:list_takes",
    "overview": "overview",
    "edit": "edit",
    "fit": "fit",
    "export": "export",
    "upload": "uploads",
    "archive": "uploads",
    "restore": "uploads",
    "sim": "sim",
    "serve": "serve",
    "pair": "pair",
    "inspect": "inspect",
    "recover": "recover",
    "rebuild": "rebuild",
    "fleet": "serve",
    "calibrate": "calibrate",
    "firmware": "firmware",
    "cameras": "cameras",
    "destination": "uploads",
    "trash": "trash",
    "update": "update",
}


def application(wanted: str = "") -> typer.Typer:
    """With only the wanted command if there is such a one, and otherwise with them all."""
    app = typer.Typer(
        help="Record UMI demonstrations and turn them into datasets.",
        callback=lambda: None,  # or Typer would take a lone command for the whole program
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module, _, function = COMMANDS[name].partition(":")
        command = getattr(import_module(f"{__name__}.{module}"), function or name)
        if isinstance(command, typer.Typer):
            app.add_typer(group := deepcopy(command), name=name)
            for each in group.registered_commands:
                each.callback = each.callback and with_typed_paths(each.callback)
        else:
            app.command(name)(with_typed_paths(command))
    return app


def main() -> None:
    try:
        application(*sys.argv[1:2])(prog_name="umi")
    except (UmiError, OSError) as error:
        file = error.filename if isinstance(error, OSError) else None
        sys.exit(f"umi: {file}: {error.args[1]}" if file else f"umi: {error}")
