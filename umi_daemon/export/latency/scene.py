"""The latency of a camera that moves through a still scene, from any motion. No I/O.

Given where the camera was, each corner of the scene has one path through the picture for each
depth. The latency is the shift in time at which the corners keep to such paths best.

- The lens and the camera's mount are only roughly known, so they are fitted too. Whatever of a
  shift they could stand in for counts towards the error.
- Corners on fingers, hands and carried things fit no depth, and lose their weight.
- A result needs a scene that fits, no rival shift, and clips that agree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from umi_daemon.export.align.resample import rotation_matrices
from umi_daemon.export.align.table import Floats
from umi_daemon.model.latency import LATENCY_RANGE_S, Reading
from umi_daemon.model.poses import Vector

CANDIDATES_S = np.arange(LATENCY_RANGE_S[0], LATENCY_RANGE_S[1] + 0.01, 0.025)
# Distances in a picture are in its widths.
MIN_TRAVEL = 0.002  # a corner that moves less is on the gripper, the rim or the sensor
FINEST_MISFIT = 5e-5
MIN_PICTURES = 6  # of a corner
MIN_CORNERS = 10  # of a clip
FITS_WITHIN = 0.2  # of a corner's own travel
MIN_FITTING_SHARE = 0.4
RIVAL_DISTANCE_S = 0.1
MIN_RIVAL_MISFIT = 1.5  # times that of the best shift
MAX_ITERATIONS = 20
SETTLED_S = 0.0002


class Mounting(NamedTuple):
    """Roughly how a camera sits on what is tracked. It is taken to look forwards, and upright."""

    offset_m: Vector
    offset_error_m: float
    tilt_error_rad: float
    focal: float
    nearest_m: float  # that anything in the scene comes


ON_GRIPPER = Mounting((-0.1, 0, 0.04), 0.04, 0.3, 0.33, 0.03)
ON_GRIPPER_FULL_HD = ON_GRIPPER._replace(focal=0.25)
ON_HEAD = Mounting((0.05, 0, 0), 0.03, 0.1, 0.55, 0.2)
ROLL_ERROR_RAD = 0.02
FOCAL_ERROR = 0.3  # as a share
DISTORTION_ERROR = 0.2


class Trajectory(NamedTuple):
    """Of the TCP or the head. Its quaternions keep their sign from each to the next."""

    times_s: Floats
    positions: Floats
    quaternions: Floats

    def at(self, times_s: Floats) -> tuple[Floats, Floats]:
        """Positions and rotation matrices."""
        columns = (*self.positions.T, *self.quaternions.T)
        values = np.column_stack([np.interp(times_s, self.times_s, each) for each in columns])
        return values[:, :3], rotation_matrices(values[:, 3:])


class Clip(NamedTuple):
    times_s: Floats
    corners: Floats  # as `follow_corners` gives them

    def of_the_scene(self) -> "Clip | None":
        """Without the corners that stay put or are soon lost."""
        if len(corners := self.corners) < MIN_PICTURES:
            return None
        seen = np.isfinite(corners[..., 0]).sum(axis=0)
        useful = (seen >= MIN_PICTURES) & (_travel(corners) > MIN_TRAVEL)
        enough = useful.sum() >= MIN_CORNERS
        return Clip(self.times_s, corners[:, useful]) if enough else None


def _travel(corners: Floats) -> Floats:
    """How far each corner is from its mean place, as a root mean square."""
    return np.asarray(np.sqrt(np.nanvar(corners, axis=0).sum(axis=1)))


def latency_in_scene(
    trajectory: Trajectory, clips: Sequence[Clip], mounting: Mounting
) -> Reading | None:
    scene = _Scene.of(trajectory, clips, mounting)
    values = np.zeros(len(scene.priors))
    values[0] = CANDIDATES_S[scene.misfit_by_shift(values).argmin()]
    for _ in range(MAX_ITERATIONS):
        step = (equations := scene.linearised(values)).step()
        values += step
        if abs(step[0]) < SETTLED_S and (abs(step) < 0.02 * scene.priors).all():
            break
    latency_s, misfits = values[0], scene.misfits(scene.residuals(values))
    rivals = scene.misfit_by_shift(values)[abs(CANDIDATES_S - latency_s) > RIVAL_DISTANCE_S]
    if (
        not LATENCY_RANGE_S[0] < latency_s < LATENCY_RANGE_S[1]
        or np.mean(misfits < FITS_WITHIN * scene.travel) < MIN_FITTING_SHARE
        or rivals.min() < MIN_RIVAL_MISFIT * _typical(misfits)
    ):
        return None
    return Reading(ms=1000 * latency_s, error_ms=1000 * equations.error_s())


def _typical(misfits: Floats) -> float:
    """Of the corners that are likely to be the scene's."""
    return max(float(np.quantile(misfits, MIN_FITTING_SHARE)), FINEST_MISFIT)


class _Equations(NamedTuple):
    """Normal equations: one set for each clip, and one for what was assumed."""

    matrices: Floats
    gradients: Floats

    def step(self) -> Floats:
        return np.asarray(-np.linalg.solve(self.matrices.sum(axis=0), self.gradients.sum(axis=0)))

    def error_s(self) -> float:
        """The fit's own standard error, or that from leaving out each clip in turn if larger."""
        matrix, gradient = self.matrices.sum(axis=0), self.gradients.sum(axis=0)
        others = (matrix - self.matrices[:-1], (gradient - self.gradients[:-1])[..., None])
        shifts_s = np.linalg.solve(*others)[:, 0, 0]
        return float(
            np.sqrt(max(np.linalg.inv(matrix)[0, 0], (len(shifts_s) - 1) * shifts_s.var()))
        )


@dataclass(frozen=True)
class _Scene:
    """The unknowns: the latency, three turns and three shifts of the mount, two of the lens."""

    trajectory: Trajectory
    clips: Sequence[Clip]
    mounting: Mounting
    priors: Floats  # how far each unknown may be from zero, as a standard deviation
    travel: Floats  # by corner, clip after clip
    pictures: Floats  # in which each corner was seen

    @classmethod
    def of(cls, trajectory: Trajectory, clips: Sequence[Clip], mounting: Mounting) -> "_Scene":
        turns = (ROLL_ERROR_RAD, *[mounting.tilt_error_rad] * 2)
        priors = (1, *turns, *[mounting.offset_error_m] * 3, FOCAL_ERROR, DISTORTION_ERROR)
        travel = np.concatenate([_travel(clip.corners) for clip in clips])
        seen = np.concatenate([np.isfinite(clip.corners[..., 0]).sum(axis=0) for clip in clips])
        return cls(trajectory, clips, mounting, np.array(priors), travel, seen)

    def residuals(self, values: Floats) -> list[Floats]:
        return [self._residuals(clip, values) for clip in self.clips]

    def misfits(self, residuals: list[Floats]) -> Floats:
        """By corner, as a root mean square."""
        squares = np.concatenate([(each**2).sum(axis=(0, 1)) for each in residuals])
        return np.asarray(np.sqrt(squares / self.pictures))

    def misfit_by_shift(self, values: Floats) -> Floats:
        shifted = (np.r_[shift_s, values[1:]] for shift_s in CANDIDATES_S)
        return np.array([_typical(self.misfits(self.residuals(each))) for each in shifted])

    def linearised(self, values: Floats) -> _Equations:
        """A corner's errors build up along its path, so all its pictures count as one."""
        residuals = self.residuals(values)
        misfits = self.misfits(residuals)
        spread = _typical(misfits)
        weights = 1 / (1 + (misfits / (2 * spread)) ** 2) ** 2 / (spread**2 * self.pictures)
        ends = np.cumsum([each.shape[2] for each in residuals])
        nudges = np.r_[0.004, 0.01 * self.priors[1:]]  # the first is long against a pose's noise
        nudged = [self.residuals(values + nudge) for nudge in np.diag(nudges)]
        matrices, gradients = [], []
        for index, weight in enumerate(np.split(np.sqrt(weights), ends[:-1])):
            here = (residuals[index] * weight).ravel()
            there = np.array([(each[index] * weight).ravel() for each in nudged])
            slopes = (there - here) / nudges[:, None]
            matrices.append(slopes @ slopes.T)
            gradients.append(slopes @ here)
        assumed = self.priors**-2
        return _Equations(
            np.array([*matrices, np.diag(assumed)]), np.array([*gradients, assumed * values])
        )

    def _residuals(self, clip: Clip, values: Floats) -> Floats:
        """By picture, axis and corner: how far it is off the path of the depth that suits it."""
        positions, rotations = self.trajectory.at(clip.times_s - values[0])
        positions = positions + rotations @ (self.mounting.offset_m + values[4:7])
        rotations = rotations @ rotation_matrices(np.r_[values[1:4] / 2, 1][None])
        focal = self.mounting.focal * np.exp(values[7])
        seen = np.isfinite(clip.corners[:, None, :, 0])
        rays = rotations @ _rays(np.nan_to_num(clip.corners), focal, values[8])
        moves = (positions[0] - positions)[..., None]

        def across(vectors: Floats) -> Floats:
            """Less its mean, since the first picture is no truer than the others."""
            part = (vectors - rays * (rays * vectors).sum(axis=1, keepdims=True)) * seen
            return np.asarray((part - part.sum(axis=0) / seen.sum(axis=0)) * seen)

        far, parallax = across(rays[:1]), across(moves)
        nearness = -(far * parallax).sum(axis=(0, 1)) / ((parallax**2).sum(axis=(0, 1)) + 1e-12)
        nearness = nearness.clip(0, 1 / self.mounting.nearest_m)
        distance = np.sqrt(((rays[:1] + nearness * moves) ** 2).sum(axis=1, keepdims=True))
        return np.asarray(focal * (far + nearness * parallax) / distance.clip(0.2))


def _rays(corners: Floats, focal: float, distortion: float) -> Floats:
    """By picture, axis and corner: unit vectors forward, left and up, through a fisheye lens."""
    x, y = corners[..., 0], corners[..., 1]
    radius = np.hypot(x, y) + 1e-9
    angle = radius / focal * (1 + distortion * (2 * radius) ** 2)
    sideways = np.sin(angle) / radius
    return np.stack([np.cos(angle), -x * sideways, -y * sideways], axis=1)
