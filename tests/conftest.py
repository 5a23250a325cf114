import asyncio
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.lerobot import running_lerobot
from tests.support.virtual_time import VirtualLoop, loop_clock

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_asyncio_loop_factories(item):
    if item.get_closest_marker("virtual_time"):
        return {"virtual": VirtualLoop}
    return {"real": asyncio.new_event_loop}


@pytest.fixture
async def clock():
    """The loop's own: virtual in a test that is marked `virtual_time`."""
    return loop_clock()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nNo test may skip in CI.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def samples():
    """The folder of real camera frames and a real robot episode, which are not ours to ship."""
    return Path(os.environ["UMI_SAMPLES"]).absolute()


@pytest.fixture(scope="session")
def lerobot_python():
    """The interpreter that has the real lerobot: "v30" reads v3.0, and "v21" reads v2.1."""
    return lambda version="v30": Path(os.environ["UMI_JUDGES"]) / version / "bin/python"


@pytest.fixture(scope="session")
def lerobot(lerobot_python, tmp_path_factory):
    """Calls a function of `tests/trainers/lerobot_scripts` in the Python of the real lerobot."""
    with running_lerobot(lerobot_python(), tmp_path_factory.mktemp("lerobot")) as call:
        yield call


@pytest.fixture(scope="session")
def judge(lerobot_python):
    """Fails unless the real lerobot accepts a dataset. Returns what it printed."""

    def run(dataset, version="v30", *options):
        command = [lerobot_python(version), ROOT / "tools/check_lerobot.py", dataset, *options]
        verdict = subprocess.run([*command, "--samples", "5"], capture_output=True, text=True)
        assert verdict.returncode == 0, verdict.stdout + verdict.stderr
        return verdict.stdout

    return run


@pytest.fixture(scope="session")
def demonstration(tmp_path_factory):
    """Both hands pick up a block, in just under 5 s. Copy its file before you edit its sidecar."""
    from tests.support.demonstration import Demonstration  # slow to load in the QEMU guest

    return Demonstration.record(tmp_path_factory.mktemp("demonstration"))
