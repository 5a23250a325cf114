from contextlib import closing

import pytest

from tests.support.mosquitto import Mosquitto
from umi_daemon.fleet.ledger.ledger import Ledger


@pytest.fixture
def ledger(tmp_path):
    with closing(Ledger(tmp_path / "ledger")) as ledger:
        yield ledger


@pytest.fixture
def broker(tmp_path):
    broker = Mosquitto(tmp_path / "broker")
    try:
        broker.start()
        yield broker
    finally:
        broker.close()
