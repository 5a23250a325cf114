"""System programs that some tests need."""

import os
import shutil

import pytest


def need(program, package):
    """The path of `program`. Without it the test is skipped, which in CI is a failure."""
    path = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"]))
    if path is None:
        pytest.skip(f"needs {program}: sudo apt-get install {package}", allow_module_level=True)
    return path
