"""A take of modelled senders, from the bridge's loop to the planned rows, in virtual time.

Every value and picture tells the true time at which it was taken, so a row can be judged alone.
"""

import math
import random
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from tests.support.datasets import planned_take
from tests.support.episodes import START_NS, make_header, tiny_jpeg, write_samples
from tests.support.robot_messages import ns, project, router
from umi_daemon.bridge import samples
from umi_daemon.bridge.feed import Feed
from umi_daemon.bridge.messages import CompressedPicture, Joints, SimulatedTime
from umi_daemon.bridge.report import Report
from umi_daemon.bridge.sending.uplink import Project
from umi_daemon.export.align.resample import nearest
from umi_daemon.export.align.rows import own_features
from umi_daemon.export.align.streams import read_streams
from umi_daemon.model.samples import CameraFrame, RobotStream, VectorSample
from umi_daemon.recording.topics import Loss, camera_topic, robot_topic

ROBOT = project({"left": ["elbow", "gripper"], "right": ["elbow"]})
FLAGS = (
    "--qpos left=/left --qpos right=/right --action /arms --action left.gripper=/hand "
    "--camera top=/top"
)
WIDTHS = {"/left": 2, "/right": 1, "/arms": 2, "/hand": 1}
WARM_S, SECONDS = 3, 8  # before the take, and in it
DATE_S = 1_780_000_000  # on the bridge's computer, as the take starts


def foreign(t):
    return 9000 + t


@dataclass
class Sender:
    topic: str
    hz: float
    stamp: Callable[[float], float] | None = foreign
    delay_s: float = 0.0005
    phase_s: float = 0
    extra: Callable[[float], float | None] = lambda t: 0  # more delay, or None for no message
    swaps_every: int = 0  # one in so many messages comes after the next

    def messages(self):
        jitter, heard_s = random.Random(self.topic), -math.inf
        times_s = np.arange(self.phase_s - WARM_S, SECONDS + 1, 1 / self.hz).tolist()
        for at in range(0, len(times_s) - 1, self.swaps_every) if self.swaps_every else ():
            times_s[at], times_s[at + 1] = times_s[at + 1], times_s[at]
        for t in times_s:
            if (extra_s := self.extra(t)) is not None:
                heard_s = max(heard_s + 1e-5, t + self.delay_s + extra_s + jitter.expovariate(2000))
                stamp_ns = ns(self.stamp(t)) if self.stamp else 0
                yield self._message(t, self.topic, "", stamp_ns, START_NS + ns(heard_s))

    def _message(self, t, *head):
        if self.topic == "/clock":
            return SimulatedTime(*head)
        if self.topic == "/top":
            return CompressedPicture(*head, tiny_jpeg(round((t + WARM_S) * 1e6), 0, 0))
        # A command leads the arm, so that it is no copy of the state.
        return Joints(
            *head, (), (t + 100 * (self.topic in ("/arms", "/hand")),) * WIDTHS[self.topic]
        )


def robot(**changes):
    """A keyword that names a topic changes that sender, and any other changes them all."""
    usual = {
        "left": {"hz": 100},
        "right": {"hz": 100, "phase_s": 0.004},
        "top": {"hz": 30, "phase_s": 0.011, "delay_s": 0.06},
        "arms": {"hz": 100, "stamp": None},
        "hand": {"hz": 0.5, "stamp": None, "phase_s": 0.3},
    } | ({"clock": {"hz": 200}} if "clock" in changes else {})
    common = {key: value for key, value in changes.items() if key not in usual}
    return [
        Sender(f"/{name}", **common | how | changes.get(name, {})) for name, how in usual.items()
    ]


def stall(from_s, seconds, drain=10):
    """Nothing passes, and then the backlog comes at `drain` times its own rate."""
    return lambda t: max(0, seconds - (t - from_s) * (1 - 1 / drain)) if t >= from_s else 0


class HeardTake:
    """`errors_ms` has, by topic, how much earlier than each valid row its content was true."""

    def __init__(self, path, senders):
        messages = sorted((m for s in senders for m in s.messages()), key=lambda m: m.heard_ns)
        sent, self.said = _bridged(messages)
        header = make_header("robot", settings={"robot": ROBOT})
        header = header.model_copy(update={"rig": header.rig.model_copy(update={"bridge": "ros2"})})
        in_take = [each for each in sent if 0 <= each.capture_ns - START_NS <= ns(SECONDS)]
        self.result = write_samples(path, header, in_take, SECONDS)
        self.flags = {(flag.code.value, flag.stream) for flag in self.result.flags}
        self.lost = Counter()
        for each in sent:
            self.lost[getattr(each, "topic", "")] += getattr(each, "count", 0)
        self.lost = +self.lost

        take, alignment = planned_take(path)
        streams = read_streams(path)
        tables = []
        for episode in take.spans.episodes:
            rows = alignment.rows(episode.rows)
            features = [*rows.features, *own_features(rows, streams, streams.cameras)]
            tables.append({each.key: each.values for each in features} | {"ns": rows.times_ns})
        self.episodes = len(tables)
        valid = np.concatenate([table["valid"] for table in tables])
        table = {key: np.concatenate([each[key] for each in tables])[valid] for key in tables[0]}
        self.times_s = times_s = table["ns"] / 1e9

        frames = [each for each in in_take if isinstance(each, CameraFrame)]
        dated_s = np.array([each.capture_ns - START_NS for each in frames]) / 1e9
        true_s = np.array([int.from_bytes(each.jpeg[2:6]) / 1e6 - WARM_S for each in frames])
        self.sync_error_ms = table["sync_error_ms"]
        errors_s = {
            "/left": times_s - table["observation.state"][:, 0],
            "/right": times_s - table["observation.state"][:, 2],
            "/top": (dated_s - true_s)[nearest(dated_s, times_s)],
        }
        for topic, column in (("/arms", 0), ("/hand", 1)):
            # A command is wrong for as long as the next one has been in force.
            sent_s = np.array([m.values[0] - 100 for m in messages if m.topic == topic] + [np.inf])
            shown = nearest(sent_s, table["action"][:, column] - 100.0)
            errors_s[topic] = times_s - np.clip(times_s, sent_s[shown], sent_s[shown + 1])
        self.errors_ms = {topic: 1000 * errors for topic, errors in errors_s.items()}

    @property
    def worst_ms(self):
        return max(np.abs(errors).max() for errors in self.errors_ms.values())


def _bridged(messages):
    """What the daemon would record, and what the bridge said."""
    now_ns, coming, sent, report = START_NS - ns(WARM_S), deque(messages), [], Report()
    clock = SimpleNamespace(now_ns=lambda: now_ns, wall_ns=lambda: now_ns - START_NS + ns(DATE_S))
    uplink = SimpleNamespace(
        selected=Project("id", "Bench", "", ROBOT),
        begin=lambda _: None,
        add=lambda new, _: sent.extend(_recorded(each, now_ns) for each in new),
    )
    feed = Feed(lambda declared, *_: router(FLAGS, "ros2", declared), uplink, clock, report)
    while coming:
        now_ns += ns(0.01)
        while coming and coming[0].heard_ns <= now_ns:
            feed.inbox.deliver(coming.popleft())
        feed.step(is_last=not coming)
    said = [line for line in report.lines(now_ns)[1:] if not line.startswith(" ")]
    return [each for each in sent if getattr(each, "count", 1)], " ".join(said)


def _recorded(sample, now_ns):
    if isinstance(sample, samples.Loss):
        return Loss(
            topic=camera_topic(sample.camera) if sample.camera else robot_topic(sample.stream),
            count=sample.count,
            problem=sample.problem,
            capture_ns=sample.from_ns,
            duration_ns=sample.to_ns - sample.from_ns,
            arrival_ns=now_ns,
        )
    times = {"capture_ns": sample.capture_ns, "arrival_ns": now_ns}
    if isinstance(sample, samples.Picture):
        return CameraFrame(slot=sample.camera, jpeg=sample.message.data, **times)
    return VectorSample(
        stream=RobotStream(sample.stream),
        values=sample.values,
        places=sample.places or (),
        device_ns=sample.stamp_ns,
        **times,
    )
