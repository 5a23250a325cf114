import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.conftest import ROOT
from tests.support import child_work
from tests.support.waiting import until, wait_for
from umi_daemon.model.errors import NotFoundError, UmiError
from umi_daemon.processes.child import ChildBugError, Step, framed
from umi_daemon.processes.pool import COMMAND, ProcessPool

OWNER = """
import asyncio, sys
from tests.support import child_work
from umi_daemon.processes.pool import ProcessPool

pool = ProcessPool(0)

async def listen(ids):
    pool.pause(sys.argv[1] == "paused")
    print(ids, flush=True)

asyncio.run(pool.call(child_work.never_end, listen))
"""


@pytest.fixture(autouse=True)
def findable_work(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


@pytest.fixture
async def pool():
    pool = ProcessPool(niceness=1)
    keeper = asyncio.create_task(pool.run())
    yield pool
    keeper.cancel()
    await asyncio.wait([keeper])


def states(ids):
    found = set()
    for pid in ids:
        with suppress(psutil.NoSuchProcess):
            found.add(psutil.Process(pid).status())
    return found - {psutil.STATUS_ZOMBIE}


async def endless_call(pool):
    heard = asyncio.Queue()
    call = asyncio.create_task(pool.call(child_work.never_end, heard.put))
    return call, await heard.get()


async def test_one_child_reports_answers_and_refuses(pool):
    heard = asyncio.Queue()
    pid, niceness = await pool.call(child_work.identify, heard.put)
    assert heard.get_nowait() == Step("identifying", 1, 2)
    assert pid != os.getpid() and niceness == min(os.nice(0) + 1, 19)
    with pytest.raises(NotFoundError, match="It is not there"):
        await pool.call(child_work.refuse)
    assert await pool.call(child_work.identify) == (pid, niceness)
    with pytest.raises(ChildBugError, match="ZeroDivisionError"):
        await pool.call(child_work.divide_by_zero)


async def test_pausing_and_cancelling_reach_the_workers_too(pool):
    call, ids = await endless_call(pool)
    pool.pause(True)
    await until(lambda: states(ids) == {psutil.STATUS_STOPPED})
    pool.pause(False)
    await until(lambda: psutil.STATUS_STOPPED not in states(ids))
    pool.pause(True)
    call.cancel()
    await asyncio.wait([call])
    await until(lambda: not states(ids))


async def test_a_killed_child_fails_its_work_and_no_other(pool):
    call, ids = await endless_call(pool)
    psutil.Process(ids[0]).kill()
    with pytest.raises(UmiError, match="was killed"):
        await call
    await until(lambda: not states(ids))
    assert await pool.call(child_work.identify)


@pytest.mark.parametrize("how", ["working", "paused"])
def test_children_and_their_workers_die_with_a_killed_daemon(how):
    with subprocess.Popen([sys.executable, "-c", OWNER, how], stdout=subprocess.PIPE) as owner:
        ids = json.loads(owner.stdout.readline())
        owner.kill()
    wait_for(lambda: not states(ids))


def test_a_paused_child_that_the_kernel_does_not_hang_up_on_dies_too():
    with subprocess.Popen([sys.executable, "-c", OWNER, "paused"], stdout=subprocess.PIPE) as owner:
        ids = json.loads(owner.stdout.readline())
        # With a child of ours in it, the group is never orphaned.
        member = subprocess.Popen(["sleep", "100"], process_group=os.getpgid(ids[0]))
        owner.kill()
    wait_for(lambda: not states(ids))
    member.wait()


async def test_a_flood_of_requests_waits_its_turn_and_does_not_fill_the_memory(monkeypatch):
    monkeypatch.setattr("umi_daemon.processes.pool.MAX_AT_ONCE", 1)
    few = ProcessPool(niceness=0)
    answers = await asyncio.gather(*(few.call(child_work.identify) for _ in range(3)))
    await few._end_idle()
    assert len({pid for pid, _ in answers}) == 1


@pytest.mark.parametrize("cut", [None, -1, 3], ids=["answer", "order", "length"])
def test_a_child_whose_connection_breaks_leaves_without_a_word(cut):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(framed(id)[:cut])
        ours.shutdown(socket.SHUT_WR if cut else socket.SHUT_RD)
        command = [sys.executable, *COMMAND, str(theirs.fileno()), "0"]
        child = subprocess.run(
            command, pass_fds=[theirs.fileno()], process_group=0, capture_output=True, text=True
        )
    assert (child.returncode, child.stderr) == (-signal.SIGTERM, "")


async def test_a_child_that_is_not_needed_again_is_ended(monkeypatch):
    monkeypatch.setattr("umi_daemon.processes.pool.KEEP_IDLE_S", 0.01)
    pool = ProcessPool(niceness=0)
    pid, _ = await pool.call(child_work.identify)
    assert states([pid])
    running = asyncio.create_task(pool.run())
    await until(lambda: not states([pid]))
    running.cancel()
