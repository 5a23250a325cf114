"""`umi inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo


def inspect(
    file: Annotated[Path, Argument(help="An episode file.")],
    as_json: Annotated[bool, Option("--json", help="Print everything, for a program.")] = False,
) -> None:
    """Describe an episode file, with what its sidecar adds."""
    from umi_daemon.recording.description import describe

    description = describe(file)
    echo(description.model_dump_json(indent=2) if as_json else "\n".join(description.lines()))
