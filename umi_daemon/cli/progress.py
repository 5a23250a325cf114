"""A progress bar for commands that take a while."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from umi_daemon.model.progress import Progress, unobserved


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On a terminal's standard error, and gone afterwards. A log or a pipe sees nothing of it."""
    if not sys.stderr.isatty():
        yield unobserved
        return

    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )
