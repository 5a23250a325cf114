"""`umi trash`, on a running daemon."""

from typing import Annotated
from urllib.parse import quote

from typer import Argument, Option, Typer, confirm, echo

from umi_daemon.cli.options import DEFAULT_URL, DaemonUrl, Token
from umi_daemon.client.connection import Connection, Json
from umi_daemon.model.errors import NotFoundError

DAY_S = 24 * 3600

ItemId = Annotated[str, Argument(metavar="ID", help="As `umi trash list` shows it.")]

trash = Typer(help="Put back deleted episodes, tasks and projects.", no_args_is_help=True)


@trash.command("list")
def list_items(url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """List what is in the trash, newest first."""
    items = [*Connection(url, token).items("/trash")]
    for item in items:
        left = f"{item['expires_in_s'] / DAY_S:.1f} days left"
        echo(f"{item['id']}\t{_title(item)}\t{item['size_bytes'] / 1e6:.1f} MB\t{left}")
    if not items:
        echo("The trash is empty.")


@trash.command("restore")
def restore_item(item_id: ItemId, url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Put one back as it was."""
    daemon = Connection(url, token)
    item = _find(daemon, item_id)
    daemon.post(f"/trash/{quote(item['id'])}/restore")
    echo(f"Put back {_title(item)}.")


@trash.command("erase")
def erase_item(
    item_id: ItemId,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    url: DaemonUrl = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Erase one for good."""
    daemon = Connection(url, token)
    item = _find(daemon, item_id)
    if not yes:
        confirm(f"Erase {_title(item)} for good?", abort=True)
    daemon.call("DELETE", f"/trash/{quote(item['id'])}")
    echo(f"Erased {_title(item)}.")


def _find(daemon: Connection, typed: str) -> Json:
    for item in daemon.items("/trash"):
        if item["id"] == typed.strip().lower():
            return item
    message = f"The trash holds no {typed!r}. `umi trash list` shows the ids"
    raise NotFoundError("not_in_trash", message)


def _title(item: Json) -> str:
    path = "/".join(name for name in (item["project_name"], item["task_name"]) if name)
    if item["kind"] != "episode":
        return f"{item['kind']} {path} (episodes: {item['episodes']})"
    replaced = "" if item["replaced_by"] is None else f" (replaced by {item['replaced_by']})"
    return f"episode {item['number']} of {path}{replaced}"
