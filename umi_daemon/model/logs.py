"""The daemon's log: to the terminal or journal, and to a few small files in the state folder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener, RotatingFileHandler
from pathlib import Path
from queue import Queue

LOG_FILE = Path("logs/umi.log")
MAX_FILE_BYTES = 2 * 1024 * 1024
MAX_WAITING_LINES = 10_000


@contextmanager
def logging_to(folder: Path) -> Iterator[None]:
    """Lines are written by a thread, so that a slow disk never holds up the event loop."""
    path = folder / LOG_FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    file = RotatingFileHandler(path, maxBytes=MAX_FILE_BYTES, backupCount=3, encoding="utf-8")
    lines: Queue[logging.LogRecord] = Queue(MAX_WAITING_LINES)
    handler = QueueHandler(lines)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.root.addHandler(handler)
    logging.getLogger("umi_daemon").setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk costs the line, and no more
    writer = QueueListener(lines, file, logging.StreamHandler())
    writer.start()
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        writer.stop()
        with suppress(OSError):
            file.close()


def read_lines(folder: Path) -> list[str]:
    return (folder / LOG_FILE).read_text("utf-8", errors="replace").splitlines()
