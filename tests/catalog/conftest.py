import os

import pytest
from sqlalchemy import event

from tests.support.data_folder import DataFolder
from umi_daemon.catalog import sqlite, store


@pytest.fixture(autouse=True)
def no_syncing(monkeypatch):
    """A killed process loses nothing that it wrote, and no test here cuts the power."""

    def open_engine(path):
        engine = sqlite.open_engine(path)
        event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous = OFF"))
        return engine

    monkeypatch.setattr(store, "open_engine", open_engine)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def data_folder(tmp_path):
    data_folder = DataFolder(tmp_path / "data")
    yield data_folder
    data_folder.catalog.close()
