"""Runs inside the guest: `umi sim`, with still pictures, which leaves the daemon more time."""

import asyncio
import sys
from pathlib import Path

from umi_daemon.sim.options import Options
from umi_daemon.sim.process import simulate

asyncio.run(simulate(Path(sys.argv[1]), Options(animated=False), print))
