"""Listens for a moment to every topic that a new project could use."""

from __future__ import annotations

import threading
from collections.abc import Mapping

from umi_daemon.bridge.messages import Lost, Message, Transport
from umi_daemon.bridge.routing.choices import ZMQ, Choices
from umi_daemon.bridge.survey.heard import Heard
from umi_daemon.bridge.survey.proposal import COMPRESSED, left_out
from umi_daemon.model.clock import Clock

FIRST_MESSAGE_S = 10.0  # ROS may take seconds to find its topics, on top of the listening
MAX_PROBLEMS = 10
LOOK_S = 0.1  # between looks for new topics


def listen(
    transport: Transport,
    name: str,
    choices: Choices,
    seconds: float,
    clock: Clock,
    stop: threading.Event,
) -> tuple[list[Heard], list[str]]:
    """With the problems that belong to no topic."""
    heard: dict[str, Heard] = {}
    problems: dict[str, None] = {}
    lock, over = threading.Lock(), threading.Event()

    def deliver(message: Message) -> None:
        with lock:
            if over.is_set():
                return
            if message.topic in heard:
                heard[message.topic].add(message)
            elif isinstance(message, Lost) and len(problems) < MAX_PROBLEMS:
                problems[message.problem] = None

    wanted: set[str] | None = None
    began_s = quiet_until_s = clock.now_s()
    while clock.now_s() - quiet_until_s < seconds and not stop.is_set():
        offered = transport.topics()
        with lock:
            for topic, kind in offered.items():
                heard.setdefault(topic, Heard(topic, kind))
            if all(each.is_silent for each in heard.values()):
                quiet_until_s = min(clock.now_s(), began_s + FIRST_MESSAGE_S)
            late = clock.now_s() - quiet_until_s > seconds / 2
            now_wanted = choices.topics.intersection(heard) | {
                topic
                for topic, each in heard.items()
                if not (left_out(topic, each.kind, choices, name) or _has_twin(topic, heard, late))
            }
        if now_wanted != wanted:
            transport.listen(wanted := now_wanted, deliver)
        clock.wait(stop, LOOK_S)
    transport.listen((), deliver)
    with lock:
        over.set()
    return [heard[topic] for topic in (heard if name == ZMQ else sorted(heard))], list(problems)


def _has_twin(topic: str, heard: Mapping[str, Heard], late: bool) -> bool:
    """Raw pictures could fill the network, so they wait until the compressed ones fail to come."""
    twin = heard.get(topic + COMPRESSED)
    return twin is not None and not (late and twin.is_silent)
