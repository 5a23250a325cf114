"""Episode files of the simulator's own task and pictures, made without waiting for them.

    write_filmed(path, {"left_wrist": 80})              # that camera shows the scene, 80 ms late
    write_filmed(path, {"left_wrist": 80}, still=True)  # the hands are held in place

The other cameras show numbered bars, as in any generated episode.
"""

from dataclasses import replace
from functools import cache

from tests.support.episodes import TRAVEL_RAD, make_header, numbered_jpeg, write_episode
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.calibration import default_tcp_offsets
from umi_daemon.model.samples import EncoderSample, PoseSample
from umi_daemon.model.slots import TACTILE_SLOTS, Body, Side
from umi_daemon.sim import scene
from umi_daemon.sim.gel import gel_picture
from umi_daemon.sim.motion import Routine, placed
from umi_daemon.sim.pictures import JpegTemplate

TASK = Routine(task_since_ns=0)
STILL = Routine(pins={Side.LEFT: (0.32, 0.21, -0.48), Side.RIGHT: (0.32, -0.21, -0.48)})
STANDPOINT = placed((1.3, -0.8, 0.25), 2.1, 0)


def side_of(name):
    return Side(name.partition("_")[0])


@cache
def filmed_jpeg(slot, true_ns, still=False):
    script = STILL if still else TASK
    if slot in TACTILE_SLOTS:
        squeeze = script.hand(side_of(slot), true_ns).squeeze
        return gel_picture(slot, squeeze, true_ns // 8_333_333).numbered(0)
    state = scene.SceneState(script.head(true_ns), *(script.hand(side, true_ns) for side in Side))
    return JpegTemplate.of(scene.draw(slot, (640, 480), state)).numbered(
        round(true_ns * 30 / SECOND_NS)
    )


def write_filmed(
    path,
    latencies_ms,
    seconds=4.0,
    *,
    mode="dual_gripper",
    still=False,
    film=filmed_jpeg,
    faults=(),
    **header_options,
):
    """`film` stands in for `filmed_jpeg`. A late camera dates the same pictures later."""
    header, script = make_header(mode, **header_options), STILL if still else TASK
    cameras = list(header.settings.cameras.items())

    def picture(number, size, place):
        slot, form = cameras[place]
        if slot not in latencies_ms:
            return numbered_jpeg(number % 2, size, place)
        return film(slot, number * SECOND_NS // form.fps, still)

    def state_in(sample, time_s):
        true_ns = round(time_s * SECOND_NS)
        if isinstance(sample, EncoderSample):
            return replace(sample, angle_rad=script.hand(sample.side, true_ns).opening * TRAVEL_RAD)
        if isinstance(sample, PoseSample) and sample.body is Body.HEAD:
            return replace(sample, pose=STANDPOINT.compose(script.head(true_ns).pose))
        if isinstance(sample, PoseSample):
            side = side_of(sample.body)
            tcp = STANDPOINT.compose(script.hand(side, true_ns).pose)
            return replace(sample, pose=tcp.compose(default_tcp_offsets()[side].inverse()))
        late_ns = latencies_ms.get(getattr(sample, "slot", None), 0) * 1_000_000
        return replace(
            sample, capture_ns=sample.capture_ns + late_ns, arrival_ns=sample.arrival_ns + late_ns
        )

    return write_episode(
        path, seconds=seconds, header=header, picture=picture, faults=[state_in, *faults]
    )
