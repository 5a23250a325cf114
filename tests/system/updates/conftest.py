import pytest

from tests.support.updates import spare_flushing


@pytest.fixture(autouse=True)
def no_flushing(tmp_path, monkeypatch):
    spare_flushing(tmp_path, monkeypatch)
