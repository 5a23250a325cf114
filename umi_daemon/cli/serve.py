"""The two servers."""

import os

from umi_daemon.cli.options import ConfigFile
from umi_daemon.model.files import read_toml


def serve(config: ConfigFile) -> None:
    """Run the daemon."""
    # NumPy and OpenCV would each start a thread for every core, which only spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from umi_daemon import app

    app.serve(config)


def fleet(config: ConfigFile) -> None:
    """Keep the ledger of a fleet of backpacks, and serve its page."""
    from umi_daemon.web.fleet import server

    server.serve(read_toml(config, server.FleetConfig))
