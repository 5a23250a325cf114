"""Makes an EVA node's arm follow its leader for as long as the bridge runs.

These rules keep the arm from moving by surprise:

- `collect_start` is sent once, to a node that is heard when the bridge starts, and never again.
  Its socket does not reconnect and is closed at once, so nothing waits there for a restarted node.
- A node reads its connections in turn. One start and several stops therefore end with a stop.
- A second process waits for this one to end, and sends the stop if this one could not.
"""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence

from umi_daemon.bridge.messages import BridgeError
from umi_daemon.bridge.terminal import say
from umi_daemon.bridge.zmq.wire import collection_message
from umi_daemon.model.clock import Clock

PATIENCE_S = 10  # with a node that does not answer
_STOPS, _BETWEEN_S = 5, 0.02  # as EVA sends them
_GUARD = (
    "import sys; sys.path[:] = sys.argv[3:]; import umi_daemon.bridge.zmq.leader as m; m.guard()"
)


class Leader:
    def __init__(self, endpoint: str, clock: Clock) -> None:
        self._endpoint, self._clock = endpoint, clock
        self._joints: Sequence[float] = ()
        self._guard: subprocess.Popen[bytes] | None = None
        self._heard, self._closing = threading.Event(), threading.Event()
        self._started = False
        self._starter = threading.Thread(target=self._start, name="leader", daemon=True)
        say("WARNING: the arm is about to MOVE. It follows its leader until the bridge ends.")
        self._starter.start()

    def note_joints(self, joints: Sequence[float]) -> None:
        if joints:
            self._joints = joints
            self._heard.set()

    def note_break(self) -> None:
        if self._started:
            say(
                "If the node has restarted, the arm no longer follows its leader."
                " Start the bridge again when it is safe for the arm to move."
            )

    def close(self) -> None:
        self._closing.set()
        self._heard.set()
        self._starter.join()
        guard, self._guard = self._guard, None
        if guard is None:
            return
        with guard:  # whose input closes, so that it sends the stop if an error is raised here
            stopped = not self._started or _send(False, self._endpoint, self._joints, self._clock)
            guard.kill()
        if not stopped:
            raise BridgeError(_unstopped(self._endpoint))
        if self._started:
            say("Sent collect_stop: the arm no longer follows its leader.")

    def _start(self) -> None:
        if not self._clock.wait(self._heard, PATIENCE_S):
            raise BridgeError(
                "The node sends no joints, so it was not told to follow its leader."
                " Start the node before the bridge, and check --endpoint."
            )
        if self._closing.is_set():
            return
        self._guard = subprocess.Popen(
            [sys.executable, "-c", _GUARD, self._endpoint, json.dumps(self._joints), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # out of reach of what a terminal sends to the bridge
        )
        if not (self._guard.stdout and self._guard.stdout.readline()):
            raise BridgeError("The arm was not started, since nothing could make sure of its stop.")
        self._started = True  # from here on, an error may leave the arm following
        self._started = _send(True, self._endpoint, self._joints, self._clock, self._closing)
        if not (self._started or self._closing.is_set()):
            raise BridgeError(
                f"No node takes actions at {self._endpoint}. Give --follow-leader the node's"
                " action endpoint, which usually has the port 5556."
            )


def guard() -> None:
    """The second process. Its standard input closes when the bridge ends, however that happens."""
    import msgpack  # noqa: F401 - the arm starts only once all that the stop needs is loaded
    import zmq  # noqa: F401

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    endpoint, joints = sys.argv[1], json.loads(sys.argv[2])
    print("ready", flush=True)
    sys.stdin.read()
    if not _send(False, endpoint, joints, Clock()):
        sys.exit(_unstopped(endpoint))


def _send(
    start: bool,
    endpoint: str,
    joints: Sequence[float],
    clock: Clock,
    called_off: threading.Event | None = None,
) -> bool:
    """Says whether a node was there to take it."""
    import zmq

    # A PUB drops what it is given before the node has subscribed. An XPUB shows when it has.
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.setsockopt(zmq.LINGER, 0)
        socket.setsockopt(zmq.IPV6, "[" in endpoint)
        socket.setsockopt(zmq.RECONNECT_IVL, -1 if start else 100)
        socket.connect(endpoint)
        for _ in range(10 * PATIENCE_S):
            subscribed = socket.poll(100)
            if called_off and called_off.is_set():
                return False
            if subscribed:
                socket.setsockopt(zmq.LINGER, 1000)
                for _ in range(1 if start else _STOPS):
                    socket.send(collection_message(start, joints, clock.now_s()))
                    clock.sleep(_BETWEEN_S)
                return True
    return False


def _unstopped(endpoint: str) -> str:
    return (
        f"collect_stop did not reach {endpoint}. If the node still runs, THE ARM MAY STILL FOLLOW"
        " its leader: stop the node."
    )
