"""Decides which columns of numbers make each of a robot's streams."""

import re
from collections.abc import Mapping

from umi_daemon.model.samples import RobotStream

# The first that the dataset has. lerobot's own names lead, since a policy is trained on those.
WHOLE = {
    RobotStream.QPOS: (
        *("observation.state", "observation.qpos", "observations.state.qpos"),
        *("observations.state", "observation.states", "state", "states", "qpos"),
    ),
    RobotStream.EEF: ("observation.eef", "observations.state.eef"),
    RobotStream.ACTION_QPOS: ("action", "action.qpos", "actions"),
    RobotStream.ACTION_EEF: ("action.eef", "action_eef"),
}
# Failing those, all columns are joined that match the first pattern that any matches.
SPLIT = {
    RobotStream.QPOS: (
        r"(observations?[._/])?states?[._/]",
        r"(?!.*action).*(state|joint|gripper|pos|proprio)",
        r"obs(ervations?)?[._/]",
    ),
    RobotStream.ACTION_QPOS: (r"actions?[._/](?!.*(is_pad|mask)$)", r".*[._/]actions?$"),
}


def columns_for(stream: RobotStream, keys: list[str], chosen: Mapping[str, list[str]]) -> list[str]:
    """`keys` are those that hold numbers, and `chosen` has the user's own choice for a stream."""
    if whole := chosen.get(stream) or [key for key in WHOLE[stream] if key in keys][:1]:
        return whole
    matches = ([key for key in keys if re.match(each, key)] for each in SPLIT.get(stream, ()))
    split = next(filter(None, matches), [])
    # Commands for the end effector alone are a stream of their own, which then makes `action`.
    return [] if stream.is_command and set(split) <= set(WHOLE[RobotStream.ACTION_EEF]) else split


def part_name(key: str) -> str:
    """What tells a column from the others that it is joined to."""
    return re.sub(r"^(observations?[._/])?((state|action)s?[._/])?(?=.)", "", key)
