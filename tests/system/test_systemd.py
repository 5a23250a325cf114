import asyncio
import socket
from uuid import uuid4

import pytest

from umi_daemon.system.systemd import feed_watchdog, notify_ready, notify_restarting


@pytest.fixture(params=["a file", "an abstract name"])
def manager(request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    address = "notify" if request.param == "a file" else f"@umi-{uuid4()}"
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(address.replace("@", "\0"))
        listener.setblocking(False)
        yield listener


@pytest.mark.virtual_time
async def test_readiness_is_followed_by_a_steady_heartbeat(manager, monkeypatch, clock):
    monkeypatch.setenv("WATCHDOG_USEC", "30000000")
    began_s = clock.now_s()
    notify_ready()
    feeding = asyncio.create_task(feed_watchdog())
    heard = [await asyncio.get_running_loop().sock_recv(manager, 99) for _ in range(4)]
    feeding.cancel()
    assert heard == [b"READY=1", b"WATCHDOG_USEC=30000000", b"WATCHDOG=1", b"WATCHDOG=1"]
    assert clock.now_s() - began_s == pytest.approx(10, abs=0.01)


@pytest.mark.virtual_time
async def test_a_unit_without_a_watchdog_hears_no_heartbeat(manager, monkeypatch):
    monkeypatch.delenv("WATCHDOG_USEC", raising=False)
    await asyncio.wait_for(feed_watchdog(), 600)
    with pytest.raises(BlockingIOError):
        manager.recv(99)


def test_a_restart_within_the_process_is_given_as_long_as_a_start(manager, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "30000000")
    notify_restarting()
    assert manager.recv(99) == b"WATCHDOG_USEC=900000000"


def test_a_manager_that_is_gone_costs_only_a_warning(manager, caplog):
    manager.close()
    notify_ready()
    assert "cannot notify systemd" in caplog.text
