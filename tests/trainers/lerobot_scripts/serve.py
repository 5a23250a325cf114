"""Runs in the judge's Python, and calls the functions of the scripts beside it for a test.

Importing lerobot takes longer than most checks, so one process serves all of them.
"""

import importlib
import sys
import traceback
from multiprocessing.connection import Connection

# First of all, since it needs a newer C++ library than the one that pyarrow would load.
import torch  # noqa: F401


def serve(connection):
    while True:
        try:
            name, arguments, options = connection.recv()
        except EOFError:
            return
        script, function = name.split(".")
        try:
            answer = getattr(importlib.import_module(script), function)(*arguments, **options), None
        except (Exception, SystemExit):  # a command that refuses its flags exits
            answer = None, traceback.format_exc()
        connection.send(answer)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
