"""Messages as a transport delivers them, and projects and flags as a person writes them."""

from argparse import ArgumentParser

from umi_daemon.bridge.messages import Joints, Pose, RawPicture, Trajectory
from umi_daemon.bridge.routing import choices
from umi_daemon.bridge.routing.router import Router
from umi_daemon.bridge.survey import survey
from umi_daemon.model.settings import RobotSchema

JOINTS = ["shoulder", "elbow", "wrist", "gripper"]
POSE = (0.1, 0.2, 0.3, 1.0, 0.0, 0.0, 0.0)
ROBOT_AHEAD_S = 1_700_000_000  # its clock, of the bridge's


def ns(seconds):
    return round(seconds * 1e9)


def stamp(at):
    return ns(ROBOT_AHEAD_S) + ns(at)


def joints(topic, values, at=0.0, sender=""):
    """A dict has names, and a list has none."""
    names = tuple(values) if isinstance(values, dict) else ()
    numbers = tuple(values.values() if names else values)
    return Joints(topic, sender, stamp(at) if names else 0, ns(at), names, numbers)


def pose(topic, values=POSE, at=0.0):
    return Pose(topic, "", stamp(at), ns(at), tuple(values))


def trajectory(topic, names, points, at=0.0, starts=None, **rates):
    timed = tuple((ns(after), tuple(values)) for after, values in points.items())
    stamp_ns = 0 if starts is None else stamp(starts)
    return Trajectory(topic, "", stamp_ns, ns(at), tuple(names), timed, **rates)


def picture(topic, at=0.0, size=(32, 24), encoding="bgr8"):
    width, height = size
    data = bytes(width * height * 3)
    return RawPicture(topic, "", stamp(at), ns(at), width, height, width * 3, encoding, data)


def options(flags=""):
    parser = ArgumentParser()
    choices.add_arguments(parser)
    survey.add_arguments(parser)
    return parser.parse_args(flags.split() if isinstance(flags, str) else flags)


def project(arms=None, streams=("qpos", "action_qpos"), **more):
    """As the daemon answers with it."""
    columns = {s: s if s in streams else None for s in ("qpos", "eef", "action_qpos", "action_eef")}
    robot = {
        "robot_type": "bench",
        "fps": 30,
        "min_episode_frames": 10,
        "arms": arms or {"arm": JOINTS},
        "cameras": {"top": {"source": "bridge", "width": 32, "height": 24, "fps": 30}},
        "columns": columns,
        "action_source": "command" if "action" in "".join(streams) else "next_state",
    }
    return RobotSchema.model_validate(robot | more).model_dump(mode="json")


def router(flags="", transport="ros1", robot=None, groups=(), **declared):
    chosen = choices.Choices.of(options(flags))
    return Router(robot or project(**declared), chosen, transport, groups)


def route(to, *messages):
    return [sample for message in messages for sample in to.route(message, message.heard_ns)]
