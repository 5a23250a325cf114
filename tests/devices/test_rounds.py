import asyncio
import socket
from contextlib import asynccontextmanager

import pytest

from tests.support.virtual_time import loop_clock
from umi_daemon.devices.rounds import NEW_FOR_S, ROUND_S, Rounds

pytestmark = pytest.mark.virtual_time


class Peer:
    """Notes each read of what it sends. A read that ends in `!` may not wait for a round."""

    def __init__(self, rounds):
        self.reads = []
        self._ours, self.theirs = socket.socketpair(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        self.receiving = asyncio.create_task(rounds.receive(self._ours, self._take))

    def _take(self, data, arrival_ns):
        self.reads.append((bytes(data), arrival_ns))
        assert data != b"bug"
        return not self.reads[-1][0].endswith(b"!")

    async def send(self, data, times=1, every_s=0.001):
        for _ in range(times):
            self.theirs.send(data)
            await asyncio.sleep(every_s)

    async def close(self):
        self.theirs.close()
        await asyncio.wait([self.receiving])
        self._ours.close()


@asynccontextmanager
async def peers(count, new=False, rounds=None):
    rounds = rounds or Rounds(loop_clock())
    made = [Peer(rounds) for _ in range(count)]
    await asyncio.sleep(0 if new else 2 * NEW_FOR_S)
    yield made
    for peer in made:
        await peer.close()


async def test_streams_are_read_together_once_a_round_up_to_their_last_byte():
    async with peers(2) as (one, other):
        await asyncio.gather(one.send(b"a", 1000), other.send(b"b", 500, every_s=0.002))
    assert b"".join(data for data, _ in one.reads) == b"a" * 1000
    assert len(one.reads) == pytest.approx(1 / ROUND_S + 2, abs=2)
    together = {at_ns for _, at_ns in one.reads} & {at_ns for _, at_ns in other.reads}
    assert len(together) >= 1 / ROUND_S - 2


async def test_at_rest_a_stream_is_seldom_read_and_its_backlog_comes_as_the_rest_ends():
    rounds = Rounds(loop_clock())
    rounds.rest(True)
    async with peers(1, rounds=rounds) as (peer,):
        await peer.send(b"a", 1000)
        assert len(peer.reads) == pytest.approx(1 / (4 * ROUND_S) + 2, abs=2)
        rounds.rest(False)
        assert b"".join(data for data, _ in peer.reads) == b"a" * 1000
        peer.reads.clear()
        await peer.send(b"a", 100)
        assert len(peer.reads) >= 4


async def test_even_at_rest_a_stream_is_read_fresh_about_once_a_second():
    rounds, sent_ns = Rounds(loop_clock()), set()
    rounds.rest(True)
    async with peers(1, rounds=rounds) as (peer,):
        for _ in range(300):
            sent_ns.add(loop_clock().now_ns())
            await peer.send(b"a", every_s=1 / 30)
    assert 9 <= len(sent_ns & {at_ns for _, at_ns in peer.reads}) <= 12


@pytest.mark.parametrize(("data", "new"), [(b"!", False), (b"a", True)])
async def test_a_stream_that_is_new_or_cannot_wait_is_read_as_it_comes(data, new):
    async with peers(1, new) as (peer,):
        await peer.send(data, 100)
    assert len(peer.reads) == 100


async def test_a_stream_leaves_the_rounds_for_as_long_as_it_cannot_wait():
    async with peers(1) as (peer,):
        await peer.send(b"a", 2, every_s=ROUND_S)
        await peer.send(b"!", every_s=ROUND_S)
        await peer.send(b"b")
        await peer.send(b"c", 3, every_s=0)
    assert [data for data, _ in peer.reads] == [b"a", b"a", b"!", b"b", b"ccc"]


async def test_reading_now_takes_what_lies_in_every_stream_whether_it_waits_or_not():
    async with peers(3, rounds=(rounds := Rounds(loop_clock()))) as (waiting, listening, silent):
        await waiting.send(b"a")
        waiting.theirs.send(b"b")
        listening.theirs.send(b"!")
        rounds.read_now()
        assert (waiting.reads[-1][0], listening.reads[-1][0], silent.reads) == (b"b", b"!", [])


async def test_a_bug_in_a_round_is_raised_by_its_own_stream_and_spares_the_others():
    async with peers(2) as (faulty, sound):
        await asyncio.gather(faulty.send(b"a"), sound.send(b"a"))
        await faulty.send(b"bug", every_s=0)
        await sound.send(b"b", 3, every_s=2 * ROUND_S)
        with pytest.raises(AssertionError):
            await faulty.receiving
    assert len(sound.reads) == 4
