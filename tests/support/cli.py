"""The `umi` command in this process, which spares the second that a new one takes to start."""

import sys
from subprocess import CompletedProcess
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from umi_daemon import cli


def umi(*words, typed=None, env=None):
    """Answers as `subprocess.run` does. `typed` is its input, and `env` adds variables."""
    command = ["umi", *map(str, words)]
    with CliRunner().isolation(input=typed, env=env) as (stdout, stderr, *_):
        with patch.object(sys, "argv", command), pytest.raises(SystemExit) as ended:
            cli.main()
        status = ended.value.code or 0
        if isinstance(status, str):
            print(status, file=sys.stderr)
            status = 1
        sys.stdout.flush()
        sys.stderr.flush()
        return CompletedProcess(
            command, status, stdout.getvalue().decode(), stderr.getvalue().decode()
        )
