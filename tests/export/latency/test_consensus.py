import pytest

from umi_daemon.export.latency.consensus import Consensus
from umi_daemon.model.latency import Reading


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([], Consensus()),
        ([(80, 10)], Consensus()),
        ([(80, 1)], Consensus(80, settled=False)),
        ([(78, 4), (82, 4)], Consensus(80, settled=True)),
        ([(79, 1), (81, 1), (140, 3)], Consensus(80, settled=True)),
        ([(80, 1), (140, 3)], Consensus(80, steady=False)),
    ],
)
def test_readings_come_to_a_consensus(readings, expected):
    assert Consensus.of(Reading(ms=ms, error_ms=error) for ms, error in readings) == expected


@pytest.mark.parametrize(("ms", "error", "expected"), [(84, 1, 80), (88, 5, 80), (97, 4, 97)])
def test_a_take_leaves_the_consensus_only_where_it_clearly_differs(ms, error, expected):
    assert Consensus(80).for_take([Reading(ms=ms, error_ms=error)]) == expected
