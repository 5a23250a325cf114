"""The `umi` command in this process, which spares the second that a new one takes to start."""

import logging
import sys
from subprocess import CompletedProcess
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from umi_daemon import cli
from umi_daemon.client import connection
from umi_daemon.model.clock import Clock


def umi(*words, typed=None, env=None, clock=None):
    """Answers as `subprocess.run` does. `typed` is its input, and `env` adds variables.

    A command that talks to a daemon keeps time by `clock`.
    """
    command = ["umi", *map(str, words)]
    with CliRunner().isolation(input=typed, env=env) as (stdout, stderr, *_):
        with (
            patch.object(sys, "argv", command),
            patch.object(connection, "Clock", lambda: clock or Clock()),
            pytest.raises(SystemExit) as ended,
        ):
            cli.main()
        logging.disable(logging.NOTSET)  # which a command may have silenced
        status = ended.value.code or 0
        if isinstance(status, str):
            print(status, file=sys.stderr)
            status = 1
        sys.stdout.flush()
        sys.stderr.flush()
        return CompletedProcess(
            command, status, stdout.getvalue().decode(), stderr.getvalue().decode()
        )
