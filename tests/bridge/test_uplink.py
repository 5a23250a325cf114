"""The backlog by itself, and the uplink against a far end that misbehaves as a test tells it to."""

import json
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.virtual_time import VirtualClock
from tests.support.waiting import wait_for
from umi_daemon.bridge.daemon import PAIRING, Daemon
from umi_daemon.bridge.messages import BridgeError, CompressedPicture
from umi_daemon.bridge.report import Report
from umi_daemon.bridge.samples import Loss, Picture, Vector
from umi_daemon.bridge.sending import backlog as limits
from umi_daemon.bridge.sending.backlog import NOT_SENT, Backlog
from umi_daemon.bridge.sending.uplink import REFUSED, Project, Uplink
from umi_daemon.devices.bridge_batches import Batch, BatchAnswer

MS, S = 10**6, 10**9
HEAD = {"bridge": "b", "transport": "zmq", "number": 1, "sent_ns": 1}
PROJECT = Project("p", "Bench", "r", {})


def vector(at_ns, width=7):
    return Vector("qpos", (-1.2345678901234567e-100,) * width, at_ns, at_ns)


def picture(at_ns, size=100):
    return Picture("top", CompressedPicture("/top", "", at_ns, at_ns, bytes(size)), at_ns)


def read(content):
    """With the daemon's own model, and within its limits."""
    length = int.from_bytes(content[:4])
    batch = Batch.model_validate(json.loads(content[4 : 4 + length]))
    assert length <= 1 << 20 and len(content) <= 8 << 20
    assert len(content) == 4 + length + sum(each.bytes for each in batch.pictures)
    return batch


@pytest.mark.parametrize("width", [1, 1024])
def test_a_large_backlog_leaves_whole_in_batches_that_the_daemon_takes(width):
    backlog, count = Backlog(), 1100 if width == 1 else 50
    part = Vector("eef", (float("nan"),), 0, -1, places=(3,))
    losses = [Loss(1, 0, 0, f"{number} " + "é" * 600, stream="qpos") for number in range(120)]
    backlog.add([part, *losses], 1, 0)
    for at_ns in range(1, count):
        backlog.add([vector(at_ns, width), picture(at_ns)], at_ns + 1, 0)
    sent = Counter()
    while backlog:
        batch = read(backlog.next_batch().encoded(**HEAD))
        sent.update(vectors=len(batch.vectors), pictures=len(batch.pictures))
        sent.update(losses=len(batch.losses))
        assert batch.complete_until_ns <= min(sent["vectors"], sent["pictures"] + 1)
    assert sent == {"vectors": count, "pictures": count - 1, "losses": 120}
    assert batch.complete_until_ns == count


def through_a_link(bytes_per_s, round_trip_ms, seconds=20):
    """Three cameras of 1.5 MB/s each, and an arm. Returns what came, and the arm's worst delay."""
    backlog, came, free_ns, worst_ns = Backlog(), Counter(), 0, 0
    for tick, now_ns in enumerate(range(0, (seconds + 10) * S, 11 * MS)):
        samples = [vector(now_ns), picture(now_ns, 50_000)] if now_ns < seconds * S else []
        came["sent"] += bool(samples)
        backlog.add(samples, now_ns, now_ns)
        if now_ns >= free_ns and tick % 2:
            batch = backlog.next_batch()
            took_ns = round_trip_ms * MS + len(batch.pictures) * 50_000 * S // bytes_per_s
            backlog.note_speed(batch, took_ns)
            free_ns = now_ns + took_ns
            came.update(vectors=len(batch.vectors), pictures=len(batch.pictures))
            came.update(lost=sum(loss.count for loss in batch.losses if loss.camera))
            worst_ns = max([worst_ns, *(free_ns - each.capture_ns for each in batch.vectors)])
    return came, worst_ns


def test_a_link_that_is_too_slow_for_the_pictures_does_not_starve_the_vectors():
    came, worst_ns = through_a_link(1_000_000, round_trip_ms=5)
    assert came["vectors"] == came["sent"] == came["pictures"] + came["lost"]
    assert 350 < came["pictures"] < 550  # the link is well used
    assert worst_ns < 700 * MS


def test_a_link_that_is_fast_but_far_loses_nothing():
    came, _ = through_a_link(12_000_000, round_trip_ms=100)
    assert came["vectors"] == came["pictures"] == came["sent"]


def test_the_oldest_go_when_the_backlog_is_full_and_are_counted(monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 3 * (7 + limits.VECTOR_COST))
    monkeypatch.setattr(limits, "MAX_PICTURE_BYTES", 400)
    backlog = Backlog()
    backlog.add([make(at_ns) for at_ns in range(10) for make in (vector, picture)], 10, 10)
    batch = backlog.next_batch()
    assert [each.capture_ns for each in batch.vectors + batch.pictures] == [7, 8, 9, 6, 7, 8, 9]
    assert batch.losses == [
        Loss(7, 0, 6, NOT_SENT, stream="qpos"),
        Loss(6, 0, 5, NOT_SENT, camera="top"),
    ]


class HurriedClock(VirtualClock):
    """A wait takes its time off the clock, and only a moment of the test's."""

    def wait(self, event, seconds=None):
        if threading.current_thread() is threading.main_thread():
            return event.wait(0.001)
        self.advance(seconds)
        return event.wait(0.001)


class FarEnd(ThreadingHTTPServer):
    """Each batch that holds something meets the next of `faults`."""

    def __init__(self, faults):
        super().__init__(("127.0.0.1", 0), Handler)
        self.faults, self.batches, self.tokens = list(faults), [], set()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def filled(self):
        return [each for each in self.batches if each.vectors or each.pictures or each.losses]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        batch = read(self.rfile.read(int(self.headers["Content-Length"])))
        server.batches.append(batch)
        server.tokens.add(self.headers["Authorization"])
        fault = server.faults.pop(0) if server.faults and batch.vectors else None
        if fault == "cut":
            self.close_connection = True
            return
        answer = BatchAnswer(
            project_id="p", project_name="Bench", revision="r", taken=True, robot=None, problem=""
        )
        status, content = fault or (200, answer.model_dump())
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Location", f"{server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def linked(*faults, samples):
    """The samples are waiting when the uplink starts."""
    with FarEnd(faults) as far:
        threading.Thread(target=far.serve_forever, args=[0.005]).start()
        clock, far.report, far.failures = HurriedClock(), Report(), []
        far.uplink = uplink = Uplink(Daemon(far.url, " secret\n"), "zmq", clock, far.report)
        uplink.begin(PROJECT)
        uplink.add([make(clock.now_ns()) for make in samples], clock.now_ns())

        def run():
            try:
                uplink.run()
            except BridgeError as failure:
                far.failures.append(str(failure))

        (thread := threading.Thread(target=run)).start()
        try:
            yield far
        finally:
            uplink.close()
            thread.join()
            far.shutdown()


def refusal(status, code):
    return status, {"code": code, "message": "No."}


@pytest.mark.parametrize(
    "fault", ["cut", refusal(429, "too_many_requests"), (502, b"<html>"), (307, b"")]
)
def test_a_batch_with_no_answer_is_sent_again_under_its_number(fault, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.invalid")
    with linked(fault, fault, samples=[vector, picture]) as far:
        wait_for(lambda: far.uplink.selected)
    first, second, third = far.filled()
    assert first.sent_ns < second.sent_ns < third.sent_ns
    assert third.model_copy(update={"sent_ns": first.sent_ns}) == first
    down, up = far.report.lines(0)
    assert down.endswith("keeps trying.") and up == "The daemon answers again."
    assert far.report.totals() == "Sent 1 vector and 1 picture. Nothing was lost."
    assert far.tokens == {"Bearer secret"}
    assert [each.leaving for each in far.batches[-2:]] == [False, True]


def test_a_picture_that_never_gets_through_is_given_up_for_the_vectors():
    with linked(*["cut"] * 25, samples=[vector, picture]) as far:
        wait_for(lambda: far.uplink.selected)
    last = far.filled()[-1]
    assert (last.number, len(last.vectors), last.pictures) == (1, 1, [])
    assert [(loss.camera, loss.count) for loss in last.losses] == [("top", 1)]


def test_a_batch_that_the_daemon_will_never_take_is_reported_as_lost():
    with linked(refusal(400, "invalid_request"), samples=[vector, vector]) as far:
        wait_for(lambda: len(far.filled()) == 2)
    assert [(loss.count, loss.problem) for loss in far.filled()[1].losses] == [(2, REFUSED)]
    assert far.report.totals().endswith("Lost so far: 2 of qpos.")


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (refusal(401, "not_paired"), "umi pair --token"),
        (refusal(404, "not_found"), "Check --url, or update it"),
        ((200, {}), "is not a umi daemon"),
    ],
)
def test_what_waiting_cannot_mend_ends_the_bridge(fault, said):
    with linked(fault, samples=[vector]) as far:
        assert said in wait_for(lambda: far.failures)[0]
    assert far.report.totals().endswith("Lost so far: 1 of qpos.")


def test_a_flush_fails_while_the_daemon_lacks_what_was_heard():
    with linked(*["cut"] * 1000, samples=[vector]) as far:
        assert not far.uplink.flush()
        far.faults.clear()
        far.uplink.add([], 2**61)
        assert wait_for(far.uplink.flush)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "pack:8080",
        "ftp://pack",
        "http://",
        "http://a b",
        "http://u:secret@pack",
        "http://pack:99999",
    ],
)
def test_a_wrong_address_is_refused_without_being_repeated(url):
    with pytest.raises(BridgeError, match=r"^Give the daemon's address as http://HOST:PORT\.$"):
        Daemon(url)


@pytest.mark.parametrize(
    ("url", "dialled"),
    [(" HTTP://pack.local:8080/ ", ("pack.local", 8080)), ("https://[::1]", ("::1", 443))],
)
def test_addresses_are_read_as_people_write_them(url, dialled):
    connection = Daemon(url).connection()
    assert (connection.host, connection.port) == dialled


def test_a_token_that_no_header_can_hold_is_not_shown():
    with pytest.raises(BridgeError) as refused:
        Daemon("http://pack", "sec\nret")
    assert str(refused.value) == PAIRING
