import asyncio
from functools import partial

import pytest

from tests.support.daemon import Daemon
from tests.support.pools import ThreadPool
from umi_daemon.jobs import arm_work


class Children:
    """Pools whose placing and judging can be counted, held up once done, or made to fail."""

    def __init__(self):
        self.done = []  # each piece of work's name, and how many takes it had
        self.held = False
        self.error = None

    def new_pool(self, niceness):
        pool = ThreadPool(niceness)
        pool.call = partial(self._call, pool.call)
        return pool

    async def _call(self, call, work, listen=None):
        if getattr(work, "func", None) not in (arm_work.judge, arm_work.propose):
            return await call(work, listen)
        if self.error:
            raise self.error
        result = await call(work, listen)
        self.done.append((work.func.__name__, len(work.args[-1])))
        while self.held:
            await asyncio.sleep(0.01)
        return result


@pytest.fixture(autouse=True)
def no_syncs(monkeypatch):
    """No test here cuts the power."""
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


@pytest.fixture
def children():
    return Children()


@pytest.fixture
def daemon(tmp_path, children):
    with Daemon(tmp_path, speed=0, new_pool=children.new_pool) as daemon:
        yield daemon
