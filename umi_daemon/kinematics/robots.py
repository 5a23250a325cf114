"""From what a user says of a robot to its arms."""

from umi_daemon.model.arm import ArmOptions, Robot


def robot_of(options: ArmOptions) -> Robot:
    """Raises `InvalidInputError`, with what to do, if they make no robot."""
    raise NotImplementedError
