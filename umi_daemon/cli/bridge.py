"""`umi bridge`. The bridge reads its own flags, since it also runs where there is no typer."""

import os
import shutil
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, NamedTuple, NoReturn

from typer import Context, Exit, Option, Typer, echo

from umi_daemon.bridge import command, one_file
from umi_daemon.model.errors import NotFoundError

SYSTEM_PYTHON = "/usr/bin/python3"
IMPORT_PATIENCE_S = 60
UNPARSED = {"allow_extra_args": True, "ignore_unknown_options": True}


class Ros(NamedTuple):
    name: str
    module: str  # which only the Python that ROS was built for can import
    setup: str


ROS = {
    "ros1": Ros("ROS 1", "rospy", "/opt/ros/noetic/setup.bash"),
    "ros2": Ros("ROS 2", "rclpy.node", "/opt/ros/jazzy/setup.bash"),
}

bridge = Typer(help="Record a robot from ZeroMQ, ROS 1 or ROS 2.", no_args_is_help=True)


def parser_of(transport: str) -> ArgumentParser:
    parser = ArgumentParser(
        f"umi bridge {transport}",
        usage="%(prog)s [OPTIONS]",
        description=command.TRANSPORTS[transport].help,
        allow_abbrev=False,
    )
    command.add_arguments(parser, transport)
    if transport in ROS:
        _add_python(parser)
    return parser


def _add_python(parser: ArgumentParser) -> None:
    parser.add_argument("--python", metavar="PROGRAM", help="The Python that has ROS, if not found")


def feed(context: Context) -> None:
    transport = str(context.info_name)
    options = parser_of(transport).parse_args(context.args)
    python = python_with(ROS[transport], options.python) if transport in ROS else sys.executable
    if python != sys.executable:
        _add_python(ours := ArgumentParser(add_help=False, allow_abbrev=False))
        _run_in(python, [transport, *ours.parse_known_args(context.args)[1]])
    raise Exit(command.run(options))


for _name, (_, _help) in command.TRANSPORTS.items():
    bridge.command(_name, help=_help, add_help_option=False, context_settings=UNPARSED)(feed)


@bridge.command("file")
def write_file(
    out: Annotated[Path, Option(metavar="FILE", help="Where to write it.")] = Path(one_file.NAME),
) -> None:
    """Write the bridge as one file, for a robot's computer that has only Python 3.8 or newer."""
    path = out / one_file.NAME if out.is_dir() else out
    path.write_bytes(one_file.build())
    echo(f"Wrote {path}. Run it as `python3 {path.name} ros2 --url URL`.")


def python_with(ros: Ros, chosen: str | None) -> str:
    library = ros.module.partition(".")[0]
    if chosen:
        typed = os.path.expanduser(chosen)  # noqa: PTH111 (a Path would lose a leading `./`)
        candidates = [shutil.which(typed)]
    else:
        ours = Path(sys.executable).parent if sys.prefix != sys.base_prefix else None
        others = os.pathsep.join(each for each in os.get_exec_path() if Path(each) != ours)
        here = sys.executable if find_spec(library) else None
        candidates = [here, shutil.which("python3", path=others), shutil.which(SYSTEM_PYTHON)]
    faults = []
    for python in dict.fromkeys(filter(None, candidates)):
        if not (fault := _import_fault(python, ros.module)):
            return python
        faults.append(f"{python}: {fault}")
    raise NotFoundError(
        "no_ros",
        f"No Python with {ros.name} was found ({'; '.join(faults) or f'{chosen} is no program'}). "
        f"Install {library} and source its setup file, such as {ros.setup}, or name its Python "
        "with --python.",
    )


def _import_fault(python: str, module: str) -> str:
    trial = [python, "-c", f"import {module}"]
    try:
        ended = subprocess.run(
            trial, capture_output=True, text=True, errors="replace", timeout=IMPORT_PATIENCE_S
        )
    except (OSError, subprocess.TimeoutExpired):
        return "it does not run"
    if ended.returncode == 0:
        return ""
    lines = ended.stderr.strip().splitlines() or ["it does not run"]
    return next((line for line in reversed(lines) if "Error" in line), lines[-1])


def _run_in(python: str, words: list[str]) -> NoReturn:
    """From the one file, so that none of our packages shadows one of ROS's.

    The file has no name, so nothing is left behind. This process becomes the bridge, so signals
    reach it.
    """
    with tempfile.TemporaryFile() as file:
        file.write(one_file.build())
        file.flush()
        os.set_inheritable(file.fileno(), True)
        os.execv(python, [python, f"/proc/self/fd/{file.fileno()}", *words])
