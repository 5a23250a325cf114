"""Turns a robot's messages into a project's vectors and pictures. It does no I/O.

- Named values go by name, and others by order. Names that the project lacks are passed over.
- A message is recorded as it came, as a whole vector or a part. None is filled up with old values.
- An array of the wrong length goes on to the daemon, whose checklist gives both numbers.
- What cannot be recorded truly is counted as lost, with a sentence that says why.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from umi_daemon.bridge.messages import (
    CompressedPicture,
    Groups,
    Joints,
    Lost,
    Message,
    Pose,
    RawPicture,
    Trajectory,
)
from umi_daemon.bridge.routing.choices import (
    ACTION_QPOS,
    FLAGS,
    QPOS,
    STATE_OF,
    WORDS,
    ZMQ,
    Choices,
)
from umi_daemon.bridge.routing.commands import STREAM_NS, Command, Commands, Unplayable
from umi_daemon.bridge.routing.doubts import Flicker, Givers, is_shuffled
from umi_daemon.bridge.routing.wiring import (
    GRIPPER,
    JOINTS_OF,
    WHOLE_POSE,
    Robot,
    Value,
    Wiring,
    listed,
)
from umi_daemon.bridge.samples import Loss, Picture, Sample, Vector
from umi_daemon.model.clock import SECOND_NS
from umi_daemon.model.robot_limits import MAX_VECTOR_VALUES

MAX_REMARKS = 200
FIRST_HEARD_NS = 3 * SECOND_NS  # ROS may take so long to find every sender


class _Refused(Exception):
    """The text ends a sentence that the topic begins."""

    def __init__(self, problem: str, values: Sequence[Value] = ()) -> None:
        super().__init__(problem)
        self.values = values  # that it was meant for, where that is fewer than all of its topic's


class Router:
    """Use it from one thread. It raises `BridgeError` if the flags do not fit the project."""

    def __init__(self, robot: Robot, choices: Choices, transport: str, groups: Groups = ()) -> None:
        self._wiring = Wiring(robot, choices, transport, groups)
        self._is_zmq, self._is_ros2 = transport == ZMQ, transport == "ros2"
        self._knows_arms = bool(groups) or not self._is_zmq  # a node must be heard first
        self._remarks: dict[str, bool] = {}  # with whether each was handed over
        self._commands = Commands(self._wiring.values, transport, choices.hold, self._remark)
        self._columns = lru_cache(maxsize=256)(self._columns_by_name)
        self._in_order = lru_cache(maxsize=256)(self._wiring.columns)
        self._unused: dict[tuple[str, str], list[str]] = {}  # names, by stream and topic
        self._misshapen: set[str] = set()  # topics that were heard with a wrong length
        self._givers = Givers()
        self._flicker = lru_cache(maxsize=256)(lambda _joints: Flicker())
        self._shuffled_since_ns: dict[str, int] = {}
        self._shuffled: set[str] = set()
        self._began_ns: int | None = None
        self._has_looked_for_silence = False

    def topics(self) -> set[str]:
        cameras = filter(None, self._wiring.cameras.values())
        return {*(topic for _, topic in self._wiring.routes), *cameras}

    def describe(self) -> list[str]:
        """What feeds what, and what nothing feeds."""
        wiring = self._wiring
        lines = [
            f"{topic} gives the {WORDS[stream]} of {self._named(values)}."
            for (stream, topic), values in wiring.routes.items()
            if self._knows_arms
        ]
        for joint, value in wiring.borrowed.items():
            lines.append(f"The gripper of the {WORDS[value.stream]} is the joint {joint.name}.")
        for stream in wiring.values:
            if unfed := wiring.unfed(stream):
                advice = f"add {FLAGS[stream]} TOPIC"
                if stream in JOINTS_OF and all(value.is_gripper for value in unfed):
                    advice = "add --gripper JOINT, or leave the gripper out of the project's names"
                lines.append(
                    f"Nothing gives the {WORDS[stream]} of {self._named(unfed)}: {advice}."
                )
        for name, source in wiring.cameras.items():
            missing = f"Nothing gives the camera {name}: add --camera {name}=TOPIC."
            lines.append(f"{source} gives the camera {name}." if source else missing)
        return lines

    def remarks(self) -> list[str]:
        """What a person should know, and has not been told yet."""
        new = [remark for remark, told in self._remarks.items() if not told]
        self._remarks.update(dict.fromkeys(new, True))
        return new

    def route(self, message: Message, capture_ns: int) -> list[Sample]:
        """A trajectory's `capture_ns` is when it was heard."""
        if self._began_ns is None:
            self._began_ns = capture_ns
        topic = message.topic
        everywhere = isinstance(message, Lost) and not topic
        samples: list[Sample] = []
        for name, source in self._wiring.cameras.items():
            if source and (source == topic or everywhere):
                samples.append(_picture(name, message, capture_ns))
        for (stream, source), values in self._wiring.routes.items():
            if source != topic and not everywhere:
                continue
            if isinstance(message, Lost):
                samples += self._lose(values, message.count, message.problem, capture_ns)
                continue
            try:
                samples += self._fill(stream, message, capture_ns)
            except _Refused as refused:
                samples += self._lose(
                    refused.values or values, 1, f"{topic} {refused}.", capture_ns
                )
            except Unplayable as fault:  # the controller goes on with the one before
                problem = f"A trajectory on {topic} {fault}."
                samples.append(Loss(1, capture_ns, capture_ns, problem, stream=stream))
        return list(dict.fromkeys(samples)) if everywhere else samples

    def due(self, now_ns: int) -> list[Sample]:
        """Held commands and trajectories. All that was heard before `now_ns` has been routed."""
        if self._began_ns is None:
            self._began_ns = now_ns
        if not self._has_looked_for_silence and self._has_waited(now_ns):
            self._has_looked_for_silence = True
            self._remark_on_silence()
        return self._vectors(self._commands.due(now_ns))

    def _remark_on_silence(self) -> None:
        for (stream, topic), values in self._wiring.routes.items():
            if (unheard := self._givers.unheard(values)) and topic not in self._misshapen:
                remark = f"No {WORDS[stream]} of {self._named(unheard)} on {topic} so far."
                if unused := self._unused.get((stream, topic)):
                    remark += f" It names {listed(unused)}; check the project's joints."
                elif stream in STATE_OF:
                    remark += " A take's rows begin at the first command."
                self._remark(remark)

    def _fill(self, stream: str, message: Message, capture_ns: int) -> list[Sample]:
        route = self._wiring.routes[stream, message.topic]
        if isinstance(message, Trajectory) and stream in STATE_OF and not message.points:
            return self._vectors(self._commands.stop(route, capture_ns))
        names, numbers = _contents(message, stream, route)
        columns = self._columns(stream, message.topic, names, len(numbers))
        if columns is None:
            columns = self._in_order(stream, message.topic, len(numbers))
            if columns is None:
                return self._wrong_length(route, numbers, message, capture_ns)
            if stream == ACTION_QPOS and isinstance(message, Joints) and len(route) == len(numbers):
                self._check_order([*columns], message, capture_ns)
        if not columns:
            return self._pass_over(route, names, capture_ns)
        values = {value: numbers[at] for value, at in columns.items()}
        self._check_sender(values, message)
        if isinstance(message, Trajectory):
            return self._vectors(self._commands.play(message, columns, capture_ns))
        if stream not in STATE_OF:
            self._commands.note_state(values, capture_ns, message.stamp_ns)
        elif not self._is_zmq:  # where every observation says all, so that nothing is held
            return self._hold(stream, message, values, capture_ns)
        return self._vectors([Command(values, capture_ns)], message.stamp_ns)

    def _hold(
        self, stream: str, message: Message, values: Mapping[Value, float], capture_ns: int
    ) -> list[Sample]:
        *repeats, command = self._commands.set(message, values, capture_ns)
        if command.capture_ns - capture_ns > STREAM_NS:  # it is only held from now on
            problem = f"A command on {message.topic} came too late. Check the network."
            late = Loss(1, capture_ns, command.capture_ns, problem, stream=stream)
            return [late, *self._vectors([*repeats, command])]
        return self._vectors(repeats) + self._vectors([command], message.stamp_ns)

    def _columns_by_name(
        self, stream: str, topic: str, names: tuple[str, ...], count: int
    ) -> Mapping[Value, int] | None:
        """Where in such a message each value is. None if its names tell nothing."""
        route = self._wiring.routes[stream, topic]
        names = tuple(name.strip() for name in names)
        found = [(v, at) for at, name in enumerate(names) for v in self._called(name, route, names)]
        columns = dict(found)
        if not any(names) or (len(names) == 1 < count and not found):
            return None  # some drivers put one name, the arm's, beside all its positions
        if unused := [name for at, name in enumerate(names) if at not in columns.values()]:
            self._unused[stream, topic] = unused
        if found and len(names) != count:
            raise _Refused(f"has {len(names)} names and {count} positions", list(columns))
        if len(columns) == len(found) == len(set(columns.values())):
            return columns
        if names == tuple(value.joint for value in route):
            return None
        if len(columns) < len(found):
            raise _Refused("names a joint twice", list(columns))
        raise _Refused(
            f"names joints that several arms have; say which it is with {FLAGS[stream]} ARM={topic}"
        )

    def _called(self, name: str, route: Sequence[Value], names: Sequence[str]) -> list[Value]:
        """A pose's gripper also answers to the name of its joint."""
        joints = self._wiring.values[QPOS]
        arms = {joint.arm for joint in joints if joint.is_gripper and joint.joint == name}
        posed = [v for v in route if v.stream in JOINTS_OF and v.joint == GRIPPER and v.arm in arms]
        exact = [value for value in route if value.joint == name]
        others = [value for value in route if value.is_called(name)] or posed
        return exact or [value for value in others if value.joint not in names]

    def _wrong_length(
        self, route: Sequence[Value], numbers: tuple[float, ...], message: Message, capture_ns: int
    ) -> list[Sample]:
        problem = f"has {len(numbers)} values, and the project expects {len(route)}"
        self._misshapen.add(message.topic)
        if not 0 < len(numbers) <= MAX_VECTOR_VALUES:
            raise _Refused(problem)
        self._remark(f"{message.topic} {problem}: {listed(value.name for value in route)}.")
        places = self._places(sorted(route, key=_place))
        vector = Vector(route[0].stream, numbers, capture_ns, message.stamp_ns, places)
        return [*self._vectors(self._commands.end(route, capture_ns)), vector]

    def _pass_over(self, route: list[Value], names: Sequence[str], now_ns: int) -> list[Sample]:
        """Another node's joints are no loss, unless they may be ours under other names."""
        unheard = self._givers.unheard(route)
        if unheard and self._has_waited(now_ns):
            wanted = listed(value.joint for value in unheard)
            raise _Refused(f"names {listed(names)}, but the project has {wanted}", unheard)
        return []

    def _check_sender(self, values: Mapping[Value, float], message: Message) -> None:
        """Refuses both of two senders that give one joint, as nothing says which is right."""
        stream = next(iter(values)).stream
        # ROS 2 knows a sender only by its joints, and one may command other joints each time.
        sender = "" if self._is_ros2 and stream in STATE_OF else message.sender
        contested = self._givers.contested(values, (message.topic, sender), message.heard_ns)
        if self._is_ros2 and stream == QPOS:
            flicker = self._flicker(frozenset(values))
            contested = list(values) if flicker.shows(values, message.heard_ns) else contested
        if contested:
            joints = listed(value.name for value in sorted(contested, key=_place))
            raise _Refused(f"gives {joints} from more than one sender; leave only one", [*values])

    def _check_order(self, route: list[Value], message: Joints, now_ns: int) -> None:
        """Only now and then does an array show that it has another order, so it is remembered."""
        topic = message.topic
        if topic not in self._shuffled:
            if not is_shuffled(message.values, self._commands.positions(route)):
                self._shuffled_since_ns.pop(topic, None)
            elif now_ns - self._shuffled_since_ns.setdefault(topic, now_ns) > SECOND_NS:
                self._shuffled.add(topic)
        if topic in self._shuffled:
            raise _Refused(
                f"is not in the order {listed(value.joint for value in route)}; "
                f"give its order with --action JOINT,JOINT,...={topic}"
            )

    def _lose(self, values: Sequence[Value], count: int, problem: str, at_ns: int) -> list[Sample]:
        borrowers = (self._wiring.borrowed.get(value) for value in values)
        streams = dict.fromkeys(value.stream for value in (*values, *borrowers) if value)
        losses = [Loss(count, at_ns, at_ns, problem, stream=stream) for stream in streams if count]
        return [*self._vectors(self._commands.end(values, at_ns)), *losses]

    def _vectors(self, commands: Iterable[Command], stamp_ns: int = 0) -> list[Sample]:
        vectors: list[Sample] = []
        for values, capture_ns in commands:
            lent = [{to: values[v]} for v, to in self._wiring.borrowed.items() if v in values]
            for part in (values, *lent):
                order = sorted(part, key=_place)
                numbers = tuple(part[value] for value in order)
                vectors.append(
                    Vector(order[0].stream, numbers, capture_ns, stamp_ns, self._places(order))
                )
        return vectors

    def _places(self, values: Sequence[Value]) -> tuple[int, ...] | None:
        whole = len(values) == len(self._wiring.values[values[0].stream])
        return None if whole else tuple(map(_place, values))

    def _named(self, values: Sequence[Value]) -> str:
        """A whole arm goes by its own name."""
        given = {*values, *self._wiring.borrowed.values()}
        left_out = {v.arm for v in self._wiring.values[values[0].stream] if v not in given}
        return listed(
            dict.fromkeys(v.name if v.arm in left_out else v.arm or v.name for v in values)
        )

    def _has_waited(self, now_ns: int) -> bool:
        return self._began_ns is not None and now_ns - self._began_ns > FIRST_HEARD_NS

    def _remark(self, remark: str) -> None:
        if len(self._remarks) < MAX_REMARKS:
            self._remarks.setdefault(remark, False)


def _place(value: Value) -> int:
    return value.place


def _contents(
    message: Message, stream: str, route: Sequence[Value]
) -> tuple[tuple[str, ...], tuple[float, ...]]:
    """Its names and its numbers, which of a trajectory are those of the first point."""
    if isinstance(message, Joints):
        return message.names, message.values
    if isinstance(message, Pose) and stream in JOINTS_OF:
        return _pose_names(message, route), message.values
    if isinstance(message, Trajectory) and stream in STATE_OF:
        if len({len(point) for _, point in message.points}) > 1:
            raise Unplayable("has points of different lengths")
        return message.names, message.points[0][1]
    raise _Refused(f"does not carry {WORDS[stream]}; choose another with {FLAGS[stream]}")


def _pose_names(pose: Pose, route: Sequence[Value]) -> tuple[str, ...]:
    """Empty, unless the pose holds all that its topic is to give."""
    names = WHOLE_POSE[: len(pose.values)]
    joints = [value.joint for value in route]
    fits = len(names) == len(pose.values) and len(joints) == len(set(joints) & set(names))
    return names if fits else ()


def _picture(camera: str, message: Message, capture_ns: int) -> Sample:
    if isinstance(message, (RawPicture, CompressedPicture)):
        return Picture(camera, message, capture_ns)
    if isinstance(message, Lost):
        return Loss(message.count, capture_ns, capture_ns, message.problem, camera=camera)
    problem = f"{message.topic} does not carry pictures; choose another with --camera."
    return Loss(1, capture_ns, capture_ns, problem, camera=camera)
