"""Takes that a UR5e can follow in part, and `umi fit` on them."""

import json
import math
from dataclasses import replace

from tests.support.cli import umi
from tests.support.episodes import MEASURED, alter, tiny_jpeg, write_episode
from umi_daemon.model.episode import Sidecar, sidecar_path
from umi_daemon.model.files import write_json

# From here it follows all of a take that has no fault, and nothing is searched.
PLACED = (
    *("--base", "left=-0.15,0.2,-0.357,1,0,0,0"),
    *("--posture", "left=-0.135,-1,1.931,-1.277,-2.485,1.506"),
    *("--base", "right=-0.15,-0.2,-0.357,1,0,0,0"),
    *("--posture", "right=-0.4,-0.978,1.868,-1.107,-1.15,1.436"),
)
UR5E = ("--robot", "ur5e", *PLACED)


def take(folder, number, seconds=1.2, sidecar=None, **how):
    how = {"picture": tiny_jpeg, "cameras": MEASURED} | how
    path = folder / f"{number}.mcap"
    write_episode(path, seconds=seconds, number=number, id=f"take{number}", **how)
    if sidecar:
        write_json(sidecar_path(path), Sidecar(episode_id=f"take{number}", **sidecar))
    return path


def lift(body, metres, start_s, end_s):
    """A fault that raises a hand and lowers it again, smoothly."""

    def lifted(sample):
        share = (sample.sequence / 90 - start_s) / (end_s - start_s)
        x, y, z = sample.pose.position
        up = metres * math.sin(math.pi * share) ** 2
        return replace(sample, pose=sample.pose._replace(position=(x, y, z + up)))

    return alter(body, lifted, start_s, end_s)


def fit_json(*words):
    done = umi("fit", *words, "--json", "--no-page")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
