"""State and action of a robot's take.

- Rows run from the first command, if there is any, to the last reading of the joints.
- Where the joints are read in step with the rows, each row is one real reading. Otherwise rows
  are even, and states are interpolated.
- A command is held. One that follows a reading within half a cycle is the answer to that reading.
- A bad value is written as zero, and its row is not valid.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from umi_daemon.export.episodes import Piece
from umi_daemon.export.options import ExportOptions
from umi_daemon.export.resample import LONGEST_BRIDGE_NS, blend, latest, nearest
from umi_daemon.export.rows import Rows, in_motion
from umi_daemon.export.streams import Records, Streams
from umi_daemon.export.table import ACTION, STATE, Bools, Feature, Floats, Ints
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import EEF_VALUES, ActionSource, RobotSchema

IN_STEP = 0.5  # how closely the readings' phases must agree, from 0 (not at all) to 1
BRIDGE_CYCLES = 2.5  # a slow stream may lose one reading, and still be interpolated
MIRROR_TOLERANCE = 1e-6  # a copy may have been through float32
IDLE_SHARE = 0.02  # of the widest range that any joint covers
QUATERNION = slice(EEF_VALUES.index("qw"), EEF_VALUES.index("qz") + 1)
STATE_OF = {RobotStream.ACTION_QPOS: RobotStream.QPOS, RobotStream.ACTION_EEF: RobotStream.EEF}


@dataclass(frozen=True)
class _Beat:
    """The rows' instants, and how the joints' readings fall on them."""

    instants_ns: Ints
    reach_ns: int  # a reading this near to an instant stands for it
    answer_ns: int  # a command this soon after an instant belongs to it


class _Column(NamedTuple):
    values: Floats
    measured: Bools


def robot_rows(piece: Piece, streams: Streams, robot: RobotSchema, options: ExportOptions) -> Rows:
    commanded = robot.actions_from(options.action_source) is ActionSource.COMMAND
    if commanded and (problem := command_problem(streams, robot)):
        advice = "export with action_source next_state (--action-source next_state)"
        raise InvalidInputError("no_commands", f"{problem}; {advice}")
    beat = _beat(streams, robot.fps, round(piece.source.result.duration_s * SECOND_NS))
    columns = {stream: _column(stream, streams.vectors[stream], beat) for stream in robot.streams}
    state = columns[RobotStream.QPOS].values
    heard = [stream for stream in columns if len(streams.vectors[stream])]
    measured = np.all([columns[stream].measured for stream in heard], axis=0)

    kept = np.arange(len(state))
    if options.trim_idle:
        kept = kept[in_motion(state, IDLE_SHARE * np.ptp(state, axis=0).max(), robot.fps)]
    if not commanded:
        kept = kept[:-1]  # the last state has no next
    if piece.rows is not None:
        if not 0 <= piece.rows.start < piece.rows.stop <= len(kept):
            raise InvalidInputError("no_such_rows", f"it has no rows {piece.rows}")
        kept = kept[piece.rows.start : piece.rows.stop]
    if not len(kept):
        raise InvalidInputError("no_overlap", "its streams do not overlap for even one row")

    def feature(key: str, stream: RobotStream, rows: Ints = kept) -> Feature:
        values = columns[stream].values[rows].astype(np.float32)
        return Feature(key, values, tuple(robot.value_names(stream)))

    features = [feature(STATE, RobotStream.QPOS)]
    if commanded and robot.command_stream:
        features.append(feature(ACTION, robot.command_stream))
    else:
        features.append(feature(ACTION, RobotStream.QPOS, kept + 1))
    features += [feature(key, s) for s, key in robot.streams.items() if key not in (STATE, ACTION)]
    # A commanded row looks no further than itself, so the closing instant repeats the last.
    instants = np.append(kept, kept[-1] + (not commanded))
    return Rows(beat.instants_ns[instants], measured[instants], features, None)


def command_problem(streams: Streams, robot: RobotSchema) -> str | None:
    """Why the recorded commands cannot serve as actions."""
    stream = robot.command_stream
    if stream is None:
        return "its project declares no command stream"
    commands = streams.vectors[stream]
    if not commands["good"].any():
        return f"its command stream {stream} has no usable command"
    states = streams.vectors.get(STATE_OF[stream])
    if states is not None and len(states) and _mirrors(commands[commands["good"]], states, robot):
        return f"its command stream {stream} only mirrors the state"
    return None


def _mirrors(commands: Records, states: Records, robot: RobotSchema) -> bool:
    """Whether each command is a copy of the nearest reading, or of one up to a row before it."""
    stamps_ns = states["capture_ns"]
    unmatched = commands[commands["capture_ns"] >= stamps_ns[0]]
    if not len(unmatched):
        return False
    for lag in range(round(SECOND_NS / robot.fps / _cycle_ns(stamps_ns, robot.fps)) + 2):
        read = states["values"][np.maximum(nearest(stamps_ns, unmatched["capture_ns"]) - lag, 0)]
        copied = np.isclose(unmatched["values"], read, MIRROR_TOLERANCE, MIRROR_TOLERANCE)
        unmatched = unmatched[~copied.all(axis=1)]
    return not len(unmatched)


def _cycle_ns(stamps_ns: Ints, fps: int) -> float:
    """The usual time between readings."""
    steps_ns = np.diff(stamps_ns)
    return max(float(np.median(steps_ns)), MILLISECOND_NS / 10) if len(steps_ns) else 1e9 / fps


def _beat(streams: Streams, fps: int, duration_ns: int) -> _Beat:
    stamps_ns = streams.vectors[RobotStream.QPOS]["capture_ns"]
    row_ns = SECOND_NS / fps
    cycle_ns = row_ns / max(round(row_ns / _cycle_ns(stamps_ns, fps)), 1)
    answer_ns = round(cycle_ns / 2)
    begun = (int(vectors["capture_ns"][0]) for vectors in streams.vectors.values() if len(vectors))
    first_ns = max(0, max(begun, default=0) - answer_ns)
    stamps_ns = stamps_ns[(stamps_ns >= first_ns) & (stamps_ns <= duration_ns)]
    if not len(stamps_ns):
        raise InvalidInputError("no_overlap", "qpos has no reading while the other streams run")

    phase = np.exp(2j * np.pi * (stamps_ns - stamps_ns[0]) / cycle_ns).mean()
    in_step = abs(phase) > IN_STEP
    origin_ns = stamps_ns[0] + in_step * np.angle(phase) / (2 * np.pi) * cycle_ns
    reach_ns = round(cycle_ns / 3) if in_step else 0
    count = max(int((stamps_ns[-1] + reach_ns - origin_ns) // row_ns), 0) + 1
    even_ns = (origin_ns + np.arange(count) * row_ns).round().astype(np.int64)
    return _Beat(_drawn_to(stamps_ns, even_ns, reach_ns), reach_ns, answer_ns)


def _drawn_to(stamps_ns: Ints, times_ns: Ints, reach_ns: int) -> Ints:
    near_ns = stamps_ns[nearest(stamps_ns, times_ns)]
    return np.where(np.abs(near_ns - times_ns) <= reach_ns, near_ns, times_ns)


def _column(stream: RobotStream, vectors: Records, beat: _Beat) -> _Column:
    stamps_ns, values, good = vectors["capture_ns"], vectors["values"], vectors["good"]
    if not len(vectors):
        count = len(beat.instants_ns)
        return _Column(np.zeros((count, values.shape[1])), np.zeros(count, bool))
    if stream.is_command:
        held = latest(stamps_ns, beat.instants_ns + beat.answer_ns)
        return _Column(values[held], good[held])

    times_ns = _drawn_to(stamps_ns, beat.instants_ns, beat.reach_ns)
    near = nearest(stamps_ns, times_ns)
    if not good.any():
        return _Column(values[near], good[near])
    usual_ns = np.median(np.diff(stamps_ns)) if len(stamps_ns) > 1 else 0
    between = blend(stamps_ns, good, times_ns, max(LONGEST_BRIDGE_NS, BRIDGE_CYCLES * usual_ns))
    states = between.linear(values)
    for arm in range(0, values.shape[1], len(EEF_VALUES)) if stream is RobotStream.EEF else ():
        with np.errstate(invalid="ignore"):  # a quaternion of zeros stays as it is
            turned = between.spherical(values[:, arm:][:, QUATERNION])
        np.copyto(
            states[:, arm:][:, QUATERNION], turned, where=(between.share > 0) & ~np.isnan(turned)
        )
    return _Column(np.where(good[near, None], states, values[near]), between.measured & good[near])
