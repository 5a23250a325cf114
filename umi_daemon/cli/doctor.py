"""`umi doctor`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo, style

from umi_daemon.cli.options import ConfigFile, Token
from umi_daemon.doctor.findings import Finding, Level, problem
from umi_daemon.model.clock import Clock

COLOURS = {Level.OK: "green", Level.WARNING: "yellow", Level.PROBLEM: "red"}


def doctor(
    config: ConfigFile = Path("/etc/umi/umi.toml"),
    bundle: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a diagnostics ZIP, with no secrets.")
    ] = None,
    token: Token = None,
) -> None:
    """Check every device, rate, permission and calibration, and the disk. Exit 1 on a problem."""
    from umi_daemon.client.connection import Connection
    from umi_daemon.devices.calibration_store import CalibrationStore
    from umi_daemon.doctor.bundle import make_bundle
    from umi_daemon.doctor.device_checks import check_rig
    from umi_daemon.doctor.machine_checks import check_machine
    from umi_daemon.doctor.observation import observe
    from umi_daemon.model.config import Config
    from umi_daemon.model.files import read_toml

    logging.disable()  # whatever the links would log is in their findings
    loaded = read_toml(config, Config)
    clock = Clock()
    seen = observe(loaded, lambda: Connection(loaded.http.url, token, clock).get("/status"), clock)
    findings = [
        *check_rig(seen.rig, seen.settings, CalibrationStore(loaded.calibration_folder)),
        *([problem("fleet", seen.fleet_fault)] if seen.fleet_fault else []),
        *check_machine(loaded, seen.recording, clock),
    ]
    _print(findings)
    if bundle:
        with bundle.open("xb") as file:
            file.write(make_bundle(loaded, seen.rig, findings))
        echo(f"Wrote {bundle}")
    raise Exit(int(any(finding.level is Level.PROBLEM for finding in findings)))


def _print(findings: list[Finding]) -> None:
    width = max(len(finding.subject) for finding in findings)
    for finding in findings:
        level = style(f"{finding.level:7}", fg=COLOURS[finding.level])
        echo(f"{level}  {finding.subject:{width}}  {finding.text}")
