"""A bridge as the daemon sees it: batches over HTTP, in virtual time."""

import asyncio
import json
from uuid import uuid4

from tests.support.episodes import numbered_jpeg
from tests.support.rig_operator import Answer

MS = 1_000_000
SIZE = (160, 120)
LEFT, RIGHT = [0, 1, 2], [3, 4, 5]
ROBOT = {
    "robot_type": "bench",
    "fps": 25,
    "min_episode_frames": 1,
    "arms": {side: ["shoulder", "elbow", "gripper"] for side in ("left", "right")},
    "cameras": {"top": {"source": "bridge", "width": SIZE[0], "height": SIZE[1], "fps": 25}},
    "columns": {
        "qpos": "observation.qpos",
        "action_qpos": "action",
        "eef": None,
        "action_eef": None,
    },
}


def framed(fields, pictures=b""):
    text = json.dumps(fields).encode()
    return len(text).to_bytes(4, "big") + text + pictures


def post_batch(daemon, body):
    return daemon.on_loop(_post(daemon, body))


async def _post(daemon, body):
    async with daemon._http.post(f"{daemon.url}/api/v1/robot/batches", data=body) as response:
        return Answer(response.status, await response.read())


class WireBridge:
    """Every 40 ms it hears each of its `parts` and `cameras`, which were captured `late_ms` before.

    A vector's first value is the second of its capture on the daemon's clock, and all others are
    `mark`. While it is `stalled`, what it hears waits.
    """

    def __init__(self, daemon, parts=None, cameras=("top",), mark=0.0, late_ms=0):
        whole = [("qpos", None, 6), ("action_qpos", None, 6)]
        self.parts = whole if parts is None else parts  # stream, places, and how many values
        self.cameras, self.mark, self.late_ns, self.size = cameras, mark, late_ms * MS, SIZE
        self.stalled, self.answer = False, {}
        self.captured_ns = []
        self._daemon, self._id, self._ahead_ns = daemon, uuid4().hex, uuid4().int % 10**15
        self._number, self._running = 0, None
        self._vectors, self._pictures, self._losses = [], [], []

    def __enter__(self):
        async def begin():
            self._running = asyncio.create_task(self._run())

        self._daemon.on_loop(begin())
        self._daemon.let_run(0.3)
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        async def end():
            self._running.cancel()
            await asyncio.wait([self._running])
            assert self._running.cancelled(), self._running.exception()

        self._daemon.on_loop(end())

    def lose(self, count, from_ms, to_ms, problem, **subject):
        """The times count from now."""
        from_ns, to_ns = (self._now_ns() + each * MS for each in (from_ms, to_ms))
        self._losses.append(
            dict(count=count, from_ns=from_ns, to_ns=to_ns, problem=problem, **subject)
        )

    def hear(self):
        true_ns = self._daemon.clock.now_ns() - self.late_ns
        self.captured_ns.append(true_ns)
        times = {"capture_ns": true_ns + self._ahead_ns, "stamp_ns": true_ns}
        for stream, places, count in self.parts:
            values = [true_ns / 1e9, *[self.mark] * (count - 1)]
            self._vectors.append({"stream": stream, "places": places, "values": values, **times})
        for camera in self.cameras:
            jpeg = numbered_jpeg(len(self.captured_ns) % 64, self.size)
            self._pictures.append(({"camera": camera, "bytes": len(jpeg), **times}, jpeg))

    def next_batch(self, **changes):
        self._number += 1
        fields = {
            "bridge": self._id,
            "transport": "ros2",
            "number": self._number,
            "project_id": self.answer.get("project_id"),
            "revision": self.answer.get("revision", ""),
            "sent_ns": self._now_ns(),
            "complete_until_ns": self._now_ns(),
            "vectors": self._vectors,
            "pictures": [fields for fields, _ in self._pictures],
            "losses": self._losses,
        }
        body = framed(fields | changes, b"".join(jpeg for _, jpeg in self._pictures))
        self._vectors, self._pictures, self._losses = [], [], []
        return body

    def _now_ns(self):
        return self._daemon.clock.now_ns() + self._ahead_ns

    async def _run(self):
        while True:
            pause = asyncio.create_task(asyncio.sleep(0.04))
            self.hear()
            if not self.stalled:
                answer = await _post(self._daemon, self.next_batch())
                assert answer.status == 200, answer
                self.answer = answer.json
            await pause
