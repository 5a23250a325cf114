import socket

import pytest

from tests.support.backpack import backpack
from tests.support.destinations import LOOPBACK, serving


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, tmp_path):
    """Stops a client library before it looks up any other host, and fails the test if it tried."""
    strays = []
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host != LOOPBACK:
            strays.append(host)
            raise socket.gaierror(f"{host} is not loopback")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    yield
    assert not strays


@pytest.fixture(autouse=True)
def no_syncs(monkeypatch):
    """No test here cuts the power, and a sync costs more than the write."""
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


@pytest.fixture(params=["folder", "ftps", "s3", "huggingface", "modelscope"])
def site(request, tmp_path):
    with serving(request.param, tmp_path / "site") as site:
        yield site


@pytest.fixture
def pack(tmp_path, monkeypatch):
    with backpack(tmp_path, monkeypatch) as pack:
        yield pack
