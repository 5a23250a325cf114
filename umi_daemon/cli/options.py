"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DEFAULT_URL = "http://127.0.0.1:8080"
PACKAGE_CONFIG = Path("/etc/umi/umi.toml")

ConfigFile = Annotated[Path, Option(metavar="FILE", help="The configuration file.")]
DaemonUrl = Annotated[str, Option(envvar="UMI_URL", help="The address of a running daemon.")]
Token = Annotated[str | None, Option(envvar="UMI_TOKEN", help="From `umi pair --token NAME`.")]
