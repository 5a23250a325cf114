"""All that a daemon answers and writes, to be searched for secrets."""

import io
import re
from zipfile import ZipFile, is_zipfile

STREAMS = ("/live", "/preview")  # WebSockets, which push the status and pictures


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def unpacked(content):
    if not is_zipfile(io.BytesIO(content)):
        return content
    with ZipFile(io.BytesIO(content)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def every_answer(daemon, **ids):
    """Of each route that can be read, whichever they are."""
    answers = {}
    for path, methods in daemon.get("/openapi.json")["paths"].items():
        route = path.removeprefix("/api/v1")
        if "get" in methods and route not in STREAMS:
            filled = re.sub(r"\{(\w+)\}", lambda name: ids.get(name[1], "top"), route)
            answers[route] = daemon.request("GET", filled).content
    return answers
