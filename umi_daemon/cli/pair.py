from typing import Annotated

from typer import Option, echo

from umi_daemon.cli.options import ConfigFile
from umi_daemon.model.clock import Clock


def pair(
    config: ConfigFile,
    token: Annotated[
        str | None, Option(metavar="NAME", help="Print a token for a script, under this name.")
    ] = None,
    revoke: Annotated[
        str | None,
        Option(metavar="NAME", help="Unpair this holder: its name, or its id in --list."),
    ] = None,
    show: Annotated[bool, Option("--list", help="List what is paired.")] = False,
) -> None:
    """Show a code that pairs one browser, with a daemon or a fleet ledger."""
    import segno

    from umi_daemon.model.config import ServerConfig
    from umi_daemon.model.files import read_toml
    from umi_daemon.web.pairing import CODE_LIFE_S, Pairings

    server = read_toml(config, ServerConfig)
    pairings = Pairings(server.data_dir)
    if token is not None:
        echo(pairings.new_token(token))
    elif revoke is not None:
        for line in pairings.revoke(revoke):
            echo(f"Revoked {line}.")
    elif show:
        for line in pairings.listing():
            echo(line)
    else:
        code, url = pairings.new_code(Clock().wall_s()), server.http.public_url
        segno.make_qr(f"{url}/#pair={code}").terminal(compact=True)
        echo(f"Scan this, or open {url} and type {code[:4]} {code[4:]}.")
        echo(f"The code pairs one browser, within {CODE_LIFE_S // 60} minutes.")
