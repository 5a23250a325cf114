"""State and action of a robot's take.

- Rows run from the first command, if there is any, to the last reading of the joints.
- Where the joints are read in step with the rows, each row is one real reading. Otherwise rows
  are even, and states are interpolated, but never through a leap.
- Each group of values is read by itself. The joints that are read most often place the rows.
- A command is held. One that follows a reading within half a cycle is the answer to that reading.
- A bad vector counts as missing. A quaternion keeps its sign from row to row.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from umi_daemon.export.align.resample import blend, continuous, latest, nearest, neighbours_ns
from umi_daemon.export.align.rows import Grid, Rows, best_delay_ns, in_motion
from umi_daemon.export.align.streams import Streams
from umi_daemon.export.align.table import ACTION, STATE, Bools, Feature, Floats, Ints
from umi_daemon.export.align.vectors import Group, Vectors
from umi_daemon.export.plan.plan import FeaturePlan
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.names import stream_words
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import ActionSource, RobotSchema
from umi_daemon.model.text import Text, listed
from umi_daemon.recording.quality.gaps import Cadence, Interval, exported_streams

IN_STEP = 0.5  # how closely the readings' phases must agree, from 0 (not at all) to 1
SAME_CYCLE_NS = 5 * MILLISECOND_NS  # two arms that are read this near to each other share a cycle
MIRROR_TOLERANCE = 1e-6  # a copy may have been through float32
MIRROR_SAMPLES = 200
IDLE_SHARE = 0.02  # of the widest range that any joint covers
QUATERNION = ("qw", "qx", "qy", "qz")
STATE_OF = {RobotStream.ACTION_QPOS: RobotStream.QPOS, RobotStream.ACTION_EEF: RobotStream.EEF}


class _Column(NamedTuple):
    values: Floats
    measured: Bools


def robot_grid(streams: Streams, robot: RobotSchema, features: FeaturePlan) -> Grid:
    commanded = features.actions is ActionSource.COMMAND
    if commanded and (problem := command_problem(streams, robot)):
        message = Text(
            "{problem}; take the actions from the next state (--action-source next_state)"
        )
        raise InvalidInputError("no_commands", message.format(problem=problem))
    instants_ns, reach_ns, answer_ns = _instants(streams, robot.fps)
    lookahead = int(not commanded)
    if len(instants_ns) <= lookahead:
        raise InvalidInputError("no_overlap", Text("its streams do not overlap for even one row"))
    # The wait for the first command is no part of the take, but a state that was late or died is.
    start_ns = _begun_ns(streams, [stream for stream in streams.vectors if stream.is_command])
    window = Interval(start_ns, streams.duration_ns)
    return Grid(instants_ns, lookahead, window, reach_ns, answer_ns)


def joints_in_motion(streams: Streams, robot: RobotSchema, grid: Grid) -> slice:
    vectors = {RobotStream.QPOS: Vectors.of(streams, RobotStream.QPOS)}
    joints = _column(RobotStream.QPOS, vectors, robot, grid, streams.from_one_loop)
    _keep_signs({RobotStream.QPOS: joints}, robot)
    state = joints.values
    return in_motion(state, IDLE_SHARE * np.ptp(state, axis=0).max(), robot.fps)


def robot_streams(robot: RobotSchema, features: FeaturePlan) -> list[RobotStream]:
    return exported_streams(robot, robot.actions_from(features.actions), features.unpublished)


def robot_rows(streams: Streams, robot: RobotSchema, plan: FeaturePlan, grid: Grid) -> Rows:
    """A row for each instant; with no commands, for all but the last."""
    instants_ns = grid.instants_ns
    vectors = {stream: Vectors.of(streams, stream) for stream in robot.streams}
    columns = {
        stream: _column(stream, vectors, robot, grid, streams.from_one_loop)
        for stream in robot_streams(robot, plan)
        if not vectors[stream].never_given
    }
    if not robot.replay_of:
        _keep_signs(columns, robot)
    command = robot.command_stream if plan.actions is ActionSource.COMMAND else None
    rows = np.arange(len(instants_ns) - (command is None))

    def feature(key: str, stream: RobotStream, ahead: int = 0) -> Feature:
        values = columns[stream].values[rows + ahead].astype(np.float32)
        return Feature(key, values, tuple(robot.value_names(stream)))

    action = feature(ACTION, command) if command else feature(ACTION, RobotStream.QPOS, 1)
    declared = {robot.streams[stream]: stream for stream in columns}
    features = [feature(STATE, RobotStream.QPOS), action]
    features += [feature(key, s) for key, s in declared.items() if key not in (STATE, ACTION)]
    measured = np.all([column.measured for column in columns.values()], axis=0)
    # A commanded row looks no further than itself, so the closing instant repeats the last.
    instants = np.append(rows, len(instants_ns) - 1)
    return Rows(instants_ns[instants], measured[instants], features, None)


def command_problem(streams: Streams, robot: RobotSchema) -> str | None:
    """Why the recorded commands cannot serve as actions."""
    stream = robot.command_stream
    if stream is None:
        return Text("its project declares no command stream")
    commands, words = Vectors.of(streams, stream), stream_words(stream)
    if missing := commands.never_given:
        if len(missing) < len(commands.names):
            return _lacking(stream, missing)
        return Text("{commands} have no usable value", commands=words)
    # A replayed dataset's actions are what its author chose.
    if STATE_OF[stream] in streams.vectors and not robot.replay_of:
        pairs = list(_same_values(commands, Vectors.of(streams, STATE_OF[stream])))
        if pairs and all(_mirrors(asked.true, read, robot.fps) for asked, read in pairs):
            return Text("{commands} only mirror the state", commands=words)
    return None


def _lacking(stream: RobotStream, names: list[str]) -> Text:
    message = Text("{stream} have no usable value of {names}")
    return message.format(stream=stream_words(stream), names=listed(names))


def _counterparts(commands: list[str], states: list[str]) -> list[int]:
    """Each command's place in the state: by name, or else in order. Empty if it cannot be told."""
    if set(commands) <= set(states):
        return [states.index(name) for name in commands]
    return list(range(len(states))) if len(commands) == len(states) else []


def _same_values(commands: Vectors, states: Vectors) -> Iterator[tuple[Group, Group]]:
    """Commands beside the readings of the same values."""
    if counterparts := _counterparts(commands.names, states.names):
        for asked, read in product(commands.groups, states.groups):
            if shared := [place for place in asked.places if counterparts[place] in read.places]:
                yield asked.only(shared), read.only([counterparts[place] for place in shared])


def _mirrors(commands: Group, states: Group, fps: int) -> bool:
    """Whether each command is a copy of the nearest reading, or of one up to a row before it."""
    if not len(states.stamps_ns):
        return False
    commands = commands[int(np.searchsorted(commands.stamps_ns, states.stamps_ns[0])) :]
    # A few show that true commands are no copies, in far less time than all of them.
    count = len(commands.stamps_ns)
    few = commands[:: count // MIRROR_SAMPLES + 1]
    return bool(count) and all(_are_copies(each, states, fps) for each in (few, commands))


def _are_copies(commands: Group, states: Group, fps: int) -> bool:
    stamps_ns, unmatched = states.stamps_ns, commands
    for lag in range(round(SECOND_NS / fps / _cycle_ns(stamps_ns, fps)) + 2):
        read = states.values[np.maximum(nearest(stamps_ns, unmatched.stamps_ns) - lag, 0)]
        copied = np.isclose(unmatched.values, read, MIRROR_TOLERANCE, MIRROR_TOLERANCE)
        unmatched = unmatched[np.flatnonzero(~copied.all(axis=1))]
    return not len(unmatched.stamps_ns)


def _cycle_ns(stamps_ns: Ints, fps: int) -> float:
    """The usual time between readings."""
    steps_ns = np.diff(stamps_ns)
    return max(float(np.median(steps_ns)), MILLISECOND_NS / 10) if len(steps_ns) else 1e9 / fps


def _begun_ns(streams: Streams, which: Iterable[RobotStream]) -> int:
    """When the last of them began. A part that begins later is a matter for the gap rule."""
    firsts = ([int(p["capture_ns"][0]) for p in streams.vectors[each].values()] for each in which)
    return max([0, *(min(each) for each in firsts if each)])


def _instants(streams: Streams, fps: int) -> tuple[Ints, int, int]:
    """With the `reach_ns` and the `answer_ns` of their grid."""
    joints = Vectors.of(streams, RobotStream.QPOS)
    if missing := joints.never_given:
        if len(missing) < len(joints.names):
            raise InvalidInputError("no_overlap", _lacking(RobotStream.QPOS, missing))
        raise InvalidInputError("no_overlap", Text("the joint positions have no usable reading"))
    read_ns = [group.stamps_ns for group in joints.groups]
    row_ns = SECOND_NS / fps
    cycles = max(round(row_ns / _cycle_ns(max(read_ns, key=len), fps)), 1)
    cycle_ns = row_ns / cycles
    answer_ns = round(cycle_ns / 2)
    first_ns = _begun_ns(streams, streams.vectors) - answer_ns
    read_ns = [each[(each >= max(first_ns, 0)) & (each <= streams.duration_ns)] for each in read_ns]
    if not len(stamps_ns := max(read_ns, key=len)):
        message = Text("the joint positions have no reading while the other streams run")
        raise InvalidInputError("no_overlap", message)

    phase = np.exp(2j * np.pi * (stamps_ns - stamps_ns[0]) / cycle_ns).mean()
    in_step = abs(phase) > IN_STEP
    origin_ns = stamps_ns[0] + in_step * np.angle(phase) / (2 * np.pi) * cycle_ns
    reach_ns = round(cycle_ns / 3) if in_step else 0
    last_ns = max(int(each[-1]) for each in read_ns if len(each)) + reach_ns

    def even_from(start_ns: float) -> Ints:
        count = max(int((last_ns - start_ns) // row_ns), 0) + 1
        return (start_ns + np.arange(count) * row_ns).round().astype(np.int64)

    if streams.from_one_loop:
        return _drawn_to(stamps_ns, even_from(origin_ns), reach_ns), reach_ns, answer_ns
    # As far as the readings leave a choice, rows fall near the pictures.
    pictures_ns = [frames["capture_ns"] for frames in streams.cameras.values()]
    delay_ns: float = best_delay_ns(pictures_ns, even_from(origin_ns), int(row_ns), fps)
    if in_step:
        delay_ns = round(delay_ns / cycle_ns) % cycles * cycle_ns
    else:  # a row is no reading, so nothing answers it
        answer_ns = 0
    return _drawn_to(stamps_ns, even_from(origin_ns + delay_ns), reach_ns), 0, answer_ns


def _drawn_to(stamps_ns: Ints, times_ns: Ints, reach_ns: int) -> Ints:
    near_ns = stamps_ns[nearest(stamps_ns, times_ns)]
    return np.where(np.abs(near_ns - times_ns) <= reach_ns, near_ns, times_ns)


def _column(
    stream: RobotStream,
    vectors: Mapping[RobotStream, Vectors],
    robot: RobotSchema,
    grid: Grid,
    one_loop: bool,
) -> _Column:
    """Needs each value to be good at least once."""
    own, count = vectors[stream], len(grid.instants_ns)
    column = _Column(np.empty((count, len(own.names))), np.ones(count, bool))
    for group in own.groups:
        period_ns = Cadence.of(group.stamps_ns).period_ns or SECOND_NS // robot.fps
        if not stream.is_command:
            made = _read(group, grid, period_ns, _quaternions(robot, stream).values())
        elif one_loop:
            made = _held(group, grid, period_ns, grid.answer_ns)
        else:
            answer_ns = _answer_ns(group, stream, vectors, grid, robot.fps)
            made = _held(group, grid, period_ns, answer_ns)
        column.values[:, group.places] = made.values
        column.measured[:] &= made.measured
    return column


def _read(group: Group, grid: Grid, period_ns: int, quaternions: Iterable[list[int]]) -> _Column:
    true = group.true
    times_ns = _drawn_to(true.stamps_ns, grid.instants_ns, grid.reach_ns)
    between = blend(true.stamps_ns, true.good, times_ns)
    values = between.where_steady(true.stamps_ns, true.values, period_ns)
    for places in filter(set(group.places).issuperset, quaternions):
        columns = np.searchsorted(group.places, places)
        with np.errstate(invalid="ignore"):  # a quaternion of zeros stays as it is
            turned = between.spherical(true.values[:, columns])
        read = true.values[nearest(true.stamps_ns, times_ns)][:, columns]
        values[:, columns] = np.where((between.share > 0) & ~np.isnan(turned), turned, read)
    return _Column(values, blend(group.stamps_ns, group.good, times_ns, period_ns).measured)


def _held(group: Group, grid: Grid, period_ns: int, answer_ns: Ints | int) -> _Column:
    true, until_ns = group.true, grid.instants_ns + answer_ns
    held = true[latest(true.stamps_ns, until_ns)]
    measured = group.good[latest(group.stamps_ns, until_ns)] & (held.stamps_ns <= until_ns)
    measured &= grid.instants_ns - held.stamps_ns <= neighbours_ns(period_ns)
    return _Column(held.values, measured)


def _answer_ns(
    commands: Group,
    stream: RobotStream,
    vectors: Mapping[RobotStream, Vectors],
    grid: Grid,
    fps: int,
) -> Ints:
    """How far each row looks ahead for a command, where no one loop sent everything.

    A command answers only a reading of its own arm, and of several only the nearest does.
    """
    own, states = vectors[stream], vectors.get(STATE_OF[stream], vectors[RobotStream.QPOS])
    counterparts = _counterparts(own.names, states.names)
    asked = {counterparts[place] for place in commands.places} if counterparts else None
    answered = np.ones(len(grid.instants_ns), bool)
    for read in states.groups:
        if len(read.stamps_ns) and (asked is None or not asked.isdisjoint(read.places)):
            near_ns = read.stamps_ns[nearest(read.stamps_ns, grid.instants_ns)]
            answered &= np.abs(near_ns - grid.instants_ns) <= SAME_CYCLE_NS
    return answered * min(grid.answer_ns, round(_cycle_ns(commands.stamps_ns, fps) / 2))


def _quaternions(robot: RobotSchema, stream: RobotStream) -> dict[str, list[int]]:
    """Where each lies in a vector, by what its four names begin with: an arm's, unless given."""
    names = robot.value_names(stream)
    prefixes = [f"{arm}." for arm in robot.arms]
    if stream in robot.names:
        prefixes = [name.removesuffix("qw") for name in names if name.endswith("qw")]
    fours = {prefix: [prefix + part for part in QUATERNION] for prefix in prefixes}
    return {p: list(map(names.index, four)) for p, four in fours.items() if set(four) <= set(names)}


def _keep_signs(columns: Mapping[RobotStream, _Column], robot: RobotSchema) -> None:
    """From row to row. A commanded quaternion takes the sign of the measured one."""
    for stream, (values, _) in columns.items():
        for places in _quaternions(robot, stream).values():
            values[:, places] = continuous(values[:, places])
    for command, state in STATE_OF.items():
        if command in columns and state in columns:
            asked, read = columns[command].values, columns[state].values
            measured = _quaternions(robot, state)
            for prefix, places in _quaternions(robot, command).items():
                if prefix in measured and np.sum(asked[:, places] * read[:, measured[prefix]]) < 0:
                    asked[:, places] *= -1
