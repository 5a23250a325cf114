"""The flags that say which topic is what."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import dataclass, field, replace
from typing import Any

QPOS, EEF, ACTION_QPOS, ACTION_EEF = "qpos", "eef", "action_qpos", "action_eef"
FLAGS = {QPOS: "--qpos", EEF: "--eef", ACTION_QPOS: "--action", ACTION_EEF: "--action-eef"}
WORDS = {
    QPOS: "joint positions",
    EEF: "tool poses",
    ACTION_QPOS: "joint commands",
    ACTION_EEF: "tool commands",
}
STATE_OF = {ACTION_QPOS: QPOS, ACTION_EEF: EEF}
ZMQ = "zmq"


@dataclass(frozen=True)
class Choice:
    topic: str
    parts: tuple[str, ...] = ()  # arms or single values; none stands for the whole stream


@dataclass(frozen=True)
class Choices:
    streams: dict[str, list[Choice]] = field(default_factory=dict)
    cameras: dict[str, str] = field(default_factory=dict)
    grippers: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    hold: bool = False
    no_camera: bool = False

    @classmethod
    def of(cls, options: Namespace) -> Choices:
        streams = {stream: getattr(options, stream) for stream in FLAGS if getattr(options, stream)}
        cameras, grippers = dict(options.camera), tuple(options.gripper)
        return cls(
            streams, cameras, grippers, tuple(options.ignore), options.hold, options.no_camera
        )

    @property
    def topics(self) -> set[str]:
        chosen = (each.topic for choices in self.streams.values() for each in choices)
        return {*chosen, *self.cameras.values()}

    def on(self, transport: str) -> Choices:
        """With each topic as that transport spells it."""
        streams = {
            stream: [replace(each, topic=spelt(each.topic, transport)) for each in chosen]
            for stream, chosen in self.streams.items()
        }
        cameras = {name: spelt(topic, transport) for name, topic in self.cameras.items()}
        return replace(self, streams=streams, cameras=cameras)


def spelt(topic: str, transport: str) -> str:
    return ("" if transport == ZMQ else "/") + topic.strip().strip("/")


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("which topic is what (a flag with a value may be repeated)")

    def repeated(flag: str, metavar: str, text: str, **how: Any) -> None:
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=text, **how)

    for stream, flag in FLAGS.items():
        repeated(flag, "[ARM=]TOPIC", f"A topic of {WORDS[stream]}", dest=stream, type=_choice)
    repeated("--camera", "NAME=TOPIC", "A camera's topic", type=_camera)
    repeated("--gripper", "JOINT", "The gripper's joint, where its name does not show it")
    repeated("--ignore", "TOPIC", "Leave it out of a new project; * matches any text")
    group.add_argument("--no-camera", action="store_true", help="A new project has no camera")
    group.add_argument(
        "--hold",
        action="store_true",
        help="Hold the last command even when a steady sender pauses, as with a clutch",
    )


def _choice(typed: str) -> Choice:
    parts, equals, topic = typed.rpartition("=")
    names = tuple(part.strip() for part in parts.split(",")) if equals else ()
    if not (topic.strip(" /") and all(names)):
        raise ArgumentTypeError(f"write TOPIC or ARM=TOPIC, not {typed!r}")
    return Choice(topic.strip(), names)


def _camera(typed: str) -> tuple[str, str]:
    name, _, topic = typed.partition("=")
    if not (name.strip() and topic.strip(" /")):
        raise ArgumentTypeError(f"write NAME=TOPIC, such as top=/camera/image_raw, not {typed!r}")
    return name.strip(), topic.strip()
