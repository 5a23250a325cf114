"""`umi update`: making keys and bundles, and changing the version of a running daemon."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo, prompt

from umi_daemon.cli.options import DEFAULT_URL, DaemonUrl, Token
from umi_daemon.cli.progress import progress_bar
from umi_daemon.client.connection import ClientError, Connection, Json
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.progress import Progress
from umi_daemon.system.updates.trial import LONGEST_TRIAL_S

POLL_S = 1

update = Typer(help="Install signed updates on a backpack, and make them.", no_args_is_help=True)


@update.command("status")
def show_status(url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Show the running and the previous version, and how the last update ended."""
    status = Connection(url, token).get("/update")
    echo(f"Running: {status['version']}")
    echo(f"Previous: {status['previous'] or 'none'}")
    if progress := status["progress"]:
        echo(f"Under way: {progress['version']}, {progress['stage']}")
    for notice in filter(None, (status["result"], status["unavailable"])):
        echo(notice["message"])


@update.command("install")
def install(
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="A signed .umi file.")],
    url: DaemonUrl = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Upload a bundle, and wait until it has passed its trial or is rolled back."""
    from umi_daemon.system.updates.bundle import MAX_HEAD_BYTES, PIECE_BYTES

    daemon = Connection(url, token)
    with bundle.open("rb") as file, progress_bar() as progress:
        offer = daemon.send("POST", "/update/check", file.read(MAX_HEAD_BYTES))
        before = daemon.get("/update")

        def read_piece() -> bytes:
            progress("uploading", file.tell(), offer["size_bytes"])
            return file.read(PIECE_BYTES)

        file.seek(0)
        daemon.send("PUT", "/update/bundle", iter(read_piece, b""))
        message = _follow(daemon, before, progress)
    echo(message)


@update.command("back")
def step_back(url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Step back to the previous version. The takes and the settings stay."""
    daemon = Connection(url, token)
    before = daemon.get("/update")
    daemon.post("/update/back")
    with progress_bar() as progress:
        message = _follow(daemon, before, progress)
    echo(message)


@update.command("keygen")
def make_keys(
    name: Annotated[Path, Argument(metavar="NAME", help="Writes NAME.key and NAME.pub.")],
) -> None:
    """Make a pair of keys for signing bundles."""
    from umi_daemon.system.updates.keys import make_key_pair

    private, public = Path(f"{name}.key"), Path(f"{name}.pub")
    make_key_pair(private, public)
    echo(f"{private} signs bundles. Keep it secret, and keep a copy.")
    echo(f"{public} goes into the package: make deb KEYS={public}")


@update.command("sign")
def sign(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A version folder.")],
    key: Annotated[Path, Option(metavar="FILE", help="The private key.")],
    out: Annotated[Path, Option(metavar="FILE", help="The bundle to write, named *.umi.")],
) -> None:
    """Pack a version folder into a signed bundle. `make bundle` builds one and does this."""
    from umi_daemon.system.updates.bundle import write_bundle
    from umi_daemon.system.updates.keys import read_private_key

    if not shutil.which("zstd"):
        raise ConflictError("missing_program", "zstd is not installed: apt install zstd")
    private = read_private_key(key, lambda: prompt(f"Passphrase of {key}", hide_input=True))
    made = write_bundle(folder, private, out)
    echo(
        f"{out}: version {made.version} for {made.architecture}, {made.payload_bytes / 1e6:.0f} MB"
    )


def _follow(daemon: Connection, before: Json, progress: Progress) -> str:
    """Across the daemon's restarts, until there is a new result. Returns that of a success."""
    last_id = before["result"] and before["result"]["id"]
    answered_s = daemon.clock.now_s()
    while True:
        try:
            status = daemon.get("/update")
        except ClientError:  # a version on trial may answer anything
            if daemon.clock.now_s() > answered_s + LONGEST_TRIAL_S:
                raise
            progress("restarting", 0, 1)
        else:
            answered_s, result = daemon.clock.now_s(), status["result"]
            if status["progress"]:
                progress(status["progress"]["stage"], 0, 1)
            elif not result or result["id"] == last_id:
                raise ClientError("interrupted", "The backpack restarted first. Try again.")
            elif result["ok"]:
                return str(result["message"])
            else:
                raise ClientError(result["code"], result["message"])
        daemon.clock.sleep(POLL_S)
