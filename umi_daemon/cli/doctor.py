"""`umi doctor`."""

import logging
import os
import pwd
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo, style

from umi_daemon.cli.options import PACKAGE_CONFIG, ConfigFile, Token
from umi_daemon.cli.owners import as_owner_of, token_for
from umi_daemon.doctor.findings import Finding, Level
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.status import RigStatus

COLOURS = {Level.OK: "green", Level.WARNING: "yellow", Level.PROBLEM: "red"}
TOKEN_NAME = "umi doctor"


def doctor(
    config: ConfigFile = PACKAGE_CONFIG,
    bundle: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a diagnostics ZIP, with no secrets.")
    ] = None,
    token: Token = None,
) -> None:
    """Check every device, rate, permission and calibration, and the disk. Exit 1 on a problem."""
    from umi_daemon.client.connection import ClientError
    from umi_daemon.doctor.bundle import make_bundle
    from umi_daemon.model.layers import load_layers

    logging.disable()  # whatever the links would log is in their findings
    if config.exists() and not os.access(config, os.R_OK):
        raise ConflictError("not_permitted", f"{config} is another user's; run this with sudo")
    layers = load_layers(config)
    loaded = layers.config
    try:
        rig, findings = _ask_daemon(loaded, token)
        view = f"This is what the daemon at {loaded.http.url} sees."
    except ClientError as error:
        if error.code != "unreachable":
            raise
        from umi_daemon.doctor.observation import examine_alone

        with as_owner_of(loaded.state_folder):
            rig, findings = examine_alone(layers, Clock(), silence=error.message)
            view = (
                f"No daemon is running, so this is what the user {_user_name()} sees from this "
                "shell. As a service, the daemon may be allowed less."
            )
    echo(view)
    _print(findings)
    if bundle:
        # Root must not follow a link that the daemon has put among its logs.
        with as_owner_of(loaded.state_folder) if os.geteuid() == 0 else nullcontext():
            content = make_bundle(loaded, rig, findings)
        with bundle.open("xb") as file:
            file.write(content)
        echo(f"Wrote {bundle}")
    raise Exit(int(any(finding.level is Level.PROBLEM for finding in findings)))


def _ask_daemon(config: Config, token: str | None) -> tuple[RigStatus, list[Finding]]:
    from umi_daemon.client.connection import Connection

    with token_for(config, TOKEN_NAME, token) as sent:
        daemon = Connection(config.http.url, sent)
        rig = RigStatus.model_validate(daemon.get("/status")["devices"])
        found = daemon.post("/doctor")["findings"]
    return rig, [Finding(Level(each["level"]), each["subject"], each["message"]) for each in found]


def _user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def _print(findings: list[Finding]) -> None:
    width = max(len(finding.subject) for finding in findings)
    for finding in findings:
        level = style(f"{finding.level:7}", fg=COLOURS[finding.level])
        echo(f"{level}  {finding.subject:{width}}  {finding.text}")
