"""Target arms whose places are given, as a search would cost a test a second."""

from umi_daemon.catalog.arms import Judged
from umi_daemon.catalog.project_arm import project_arm
from umi_daemon.model.arm import ArmOptions
from umi_daemon.model.episode import Flag

FLAG = "robot_cannot_follow"


def _standing(left, right, height_m):
    return {side: [*at, height_m, 1, 0, 0, 0] for side, at in (("left", left), ("right", right))}


# It follows the takes of `write_episode`.
FOLLOWS = {
    "robot": "ur5e",
    "base": _standing((-0.1, 0.2), (-0.03, -0.21), -0.275),
    "posture": {
        "left": [-0.303, -1.019, 2.401, -2.669, -2.704, 0.3],
        "right": [-0.492, -1.021, 2.359, -1.323, -0.835, 1.142],
    },
}
# Their left jaws open wider than this from 0.3 to 1.2 s, and their right jaws until 0.7 s.
NARROW = FOLLOWS | {"max_opening_mm": 115}
# It follows the simulator's free hands.
AT_THE_BENCH = {
    "robot": "ur5e",
    "base": _standing((-0.14, 0.2), (-0.21, -0.2), -0.598),
    "posture": {
        "left": [-0.217, -1.442, 2.135, -0.058, 1.554, -1.584],
        "right": [-0.524, -1.279, 1.942, 0.102, 1.011, -2.043],
    },
}


def name_arm(daemon, options, project_id=None):
    return daemon.call("PUT", f"/projects/{project_id or daemon.project_id}/arm", options)["arm"]


def arm_of(daemon, project_id=None):
    return daemon.get(f"/projects/{project_id or daemon.project_id}/arm")["arm"]


def caught_up(daemon, project_id=None):
    """The project's arm, once it is placed and has judged all that it can."""

    def idle():
        arm = arm_of(daemon, project_id)
        return not (arm["placing"] or (arm["placement"] and arm["waiting"])) and arm

    return daemon.wait_for(idle)


def unfollowed(episode):
    return [flag for flag in episode["flags"] if flag["code"] == FLAG]


def give_verdict(data_folder, episode, follows=True):
    """With no daemon and no solver. The project's arm is `FOLLOWS` from then on."""
    arms, arm = data_folder.catalog.arms, project_arm(ArmOptions(**FOLLOWS))
    arms.put(data_folder.project.id, arm)
    flags = [] if follows else [Flag(code=FLAG, stream="left_tracker", detail="Out of reach")]
    assert arms.set_verdicts(arm.key, {episode.id: Judged(episode.trim, flags, checked=True)})
