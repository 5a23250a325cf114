"""Real episode files from synthetic samples, quickly.

    write_episode(path)                                  # 2 s, two grippers, no flag
    write_episode(path, mode="dual_gripper_stereo", h264=True, marks=[0.5], number=3)
    write_episode(path, mode="robot", seconds=1.5)
    write_episode(path, faults=[drop("left_wrist", 0.5, 1.0), lose_tracking("left_tracker", 0, 1)])
    write_episode(path, settings={"quality": "high"}, instruction="Fold", id="abc")

Frame `n` of a stream is captured at `n / fps` seconds. `frame_number(image)` and
`slot_number(image)` read a decoded picture, also after rectifying and transcoding. `true_pose`,
`true_angle` and `true_vector` give what was sampled, at any time.
"""

import math
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import pairwise
from uuid import uuid4

import numpy as np

from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.calibration import TactileRecipe, default_fisheye, default_tcp_offsets
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.poses import Pose, multiply
from umi_daemon.model.rig_record import CameraRecord, GripperRecord, HeadsetRecord, RigRecord
from umi_daemon.model.samples import (
    CameraFrame,
    Defect,
    EncoderSample,
    ImuSample,
    Mark,
    PoseSample,
    RobotStream,
    Tracking,
    VectorSample,
    VideoPacket,
)
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import GRIPPER_SLOTS, HEAD_FPS, TACTILE_SLOTS, WRIST_SLOTS, Body, Side
from umi_daemon.recording.container import serialised
from umi_daemon.recording.metadata import header_record
from umi_daemon.recording.quality.assessment import Assessment
from umi_daemon.recording.recorder import partial_path
from umi_daemon.recording.topics import stream_name, topic_of
from umi_daemon.recording.writer import EpisodeWriter, TopicSample, in_chunks

START_NS = 5_000 * SECOND_NS
MEASURED = {slot: {"latency_ms": 0, "latency_measured": True} for slot in GRIPPER_SLOTS}
WALL_NS = 1_800_000_000 * SECOND_NS
DEVICE_EPOCH_NS = 77 * SECOND_NS
DELIVERY_NS = 4_000_000
POSE_HZ = 90
GRIPPER_HZ = 100
TRAVEL_RAD = 1.0
NUMBER_BITS = 16
SLOT_BITS = 4

# The whole picture, shrunk, so that its number can still be read and exports are quick.
RECIPE = TactileRecipe(output_size=(160, 96), grid=[[(0, 0), (639, 0)], [(0, 479), (639, 479)]])
LENS = default_fisheye().model_copy(update={"fx": 214.0})  # a camera's own, unlike the reference
ROBOT = {
    "robot_type": "test_arm",
    "fps": 30,
    "arms": {"left": ["shoulder", "elbow", "gripper"], "right": ["shoulder", "elbow", "gripper"]},
    "cameras": {
        name: {"source": f"http://127.0.0.1:9/{name}", "width": 160, "height": 120, "fps": 30}
        for name in ("cam_high", "cam_wrist")
    },
    "columns": {
        "qpos": "observation.qpos",
        "eef": "observation.eef",
        "action_qpos": "action.qpos",
        "action_eef": "action.eef",
    },
    "min_episode_frames": 10,
}

SHAPES_THE_FILE = {"started_wall_ns", "started_monotonic_ns", "software_version", "settings", "rig"}
LARGEST_KEPT_BYTES = 16 << 20
MOST_KEPT_FILES = 24
_files = {}  # the last few that `write_episode` made


def make_header(mode="dual_gripper", *, h264=False, settings=None, cameras=None, **fields):
    """`settings` overrides capture settings, `cameras[slot]` a camera's, `fields` the rest."""
    if not isinstance(settings, CaptureSettings):
        defaults = {"capture_mode": mode, "robot": ROBOT if mode == "robot" else None}
        settings = CaptureSettings.model_validate(defaults | (settings or {}))
    defaults = {
        "id": str(uuid4()),
        "number": 0,
        "started_wall_ns": WALL_NS,
        "started_monotonic_ns": START_NS,
        "boot_id": "an-earlier-boot",
        "device_id": "test-backpack",
        "software_version": "0.1.0",
        "project_id": "project",
        "project_name": "Kitchen",
        "settings": settings,
        "task_id": "task",
        "task_name": "Cups",
        "instruction": "Put the cup on the saucer",
        "rig": _rig(settings, h264, cameras or {}),
    }
    return EpisodeHeader(**defaults | fields)


def _rig(settings, h264, overrides):
    cameras = {
        slot: CameraRecord(
            **{
                "serial": f"CAM-{slot}",
                "fisheye": LENS if slot in WRIST_SLOTS.values() else None,
                "tactile_recipe": RECIPE if slot in TACTILE_SLOTS else None,
            }
            | overrides.get(slot, {})
        )
        for slot in settings.cameras
    }
    if settings.robot:
        return RigRecord(cameras=cameras)
    grippers = {
        side: GripperRecord(
            serial=f"GRIPPER-{side}", firmware="1.2.2", travel_rad=TRAVEL_RAD, tcp_offset=offset
        )
        for side, offset in default_tcp_offsets().items()
    }
    codec = ("h264" if h264 else "jpeg") if settings.capture_mode.eye_slots else None
    headset = HeadsetRecord(serial="PICO", app_version="1", clock_method="echo", video_codec=codec)
    return RigRecord(grippers=grippers, cameras=cameras, headset=headset)


def true_pose(body, time_s):
    """In the headset's world, where the head is away from the origin and looks 0.5 rad left."""
    standing = Pose((1.0, 2.0, 1.6), _turn(2, 0.5))
    if body == Body.HEAD:
        sway = (0.02 * math.sin(time_s), 0.0, 0.01 * math.sin(2 * time_s))
        return standing.compose(Pose(sway, _turn(1, 0.3 + 0.05 * math.sin(time_s))))
    sign = 1 if body == Body.LEFT_TRACKER else -1
    position = (
        0.3 + 0.1 * math.sin(2 * time_s),
        sign * (0.15 + 0.05 * math.sin(3 * time_s)),
        -0.3 + 0.05 * math.sin(time_s),
    )
    rotation = multiply(_turn(2, sign * 0.4 * math.sin(time_s)), _turn(0, 0.3 * math.sin(time_s)))
    return standing.compose(Pose(position, rotation))


def true_tcp(hand, times_s):
    """As 4 x 4 matrices."""
    from scipy.spatial.transform import Rotation

    offset = default_tcp_offsets()[hand]
    poses = [true_pose(f"{hand}_tracker", time_s).compose(offset) for time_s in times_s]
    matrices = np.tile(np.eye(4), (len(poses), 1, 1))
    matrices[:, :3, :3] = Rotation.from_quat([pose.orientation for pose in poses]).as_matrix()
    matrices[:, :3, 3] = [pose.position for pose in poses]
    return matrices


def _turn(axis, angle_rad):
    return (*(math.sin(angle_rad / 2) * (axis == i) for i in range(3)), math.cos(angle_rad / 2))


def true_angle(side, time_s):
    return TRAVEL_RAD * (0.5 + 0.4 * math.sin(2 * time_s + (side == Side.RIGHT)))


def true_vector(robot, stream, time_s):
    """A command is the state of 0.1 s later."""
    time_s += 0.1 * stream.startswith("action")
    if stream in (RobotStream.QPOS, RobotStream.ACTION_QPOS):
        return tuple(math.sin(time_s + i) for i in range(len(robot.value_names(stream))))
    values = []
    for arm in range(len(robot.arms)):
        x, y, z, w = _turn(2, 0.5 * math.sin(time_s + arm))
        values += (0.3 + 0.1 * math.sin(time_s), 0.2 * arm, 0.1, w, x, y, z, true_angle("", time_s))
    return tuple(values)


def draw(number, size=(640, 480), slot=0):
    """A grey picture: bars that spell `number` across its top half, and `slot` across the rest."""
    width, height = size
    image = np.empty((height, width), np.uint8)
    for rows, value, bits in (
        (image[: height // 2], number, NUMBER_BITS),
        (image[height // 2 :], slot, SLOT_BITS),
    ):
        rows[:] = np.where(value >> (np.arange(width) * bits // width) & 1, 215, 40)
    return image


@cache
def numbered_jpeg(number, size=(640, 480), slot=0):
    import cv2

    image = cv2.cvtColor(draw(number, size, slot), cv2.COLOR_GRAY2BGR)
    return cv2.imencode(".jpg", image)[1].tobytes()


def label(number, size, slot):
    """A far quicker `picture`, for tests that decode none."""
    return f"<picture {number} of camera {slot}>".encode()


def tiny_jpeg(number, size, slot):
    """Like `label`, between the markers that begin and end a JPEG."""
    return b"\xff\xd8" + number.to_bytes(4) + b"\xff\xd9"


def frame_number(image):
    """`image` is an array of rows, grey or in colour, of any size."""
    return _read_bars(image[len(image) // 4], NUMBER_BITS)


def slot_number(image):
    """The camera's place in `settings.cameras`."""
    return _read_bars(image[len(image) * 3 // 4], SLOT_BITS)


def _read_bars(row, bits):
    centres = [(2 * bit + 1) * len(row) // (2 * bits) for bit in range(bits)]
    return sum(int(np.mean(row[x]) > 128) << bit for bit, x in enumerate(centres))


@cache
def _h264_packets(numbers, size, slots):
    import av

    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = size[0] * len(slots), size[1], "yuv420p"
    encoder.time_base = Fraction(1, HEAD_FPS)
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "g": "30", "threads": "1"}
    packets = []
    for number in numbers:
        image = np.hstack([draw(number, size, slot) for slot in slots])
        frame = av.VideoFrame.from_ndarray(image, "gray").reformat(format="yuv420p")
        frame.pts = number - numbers[0]
        packets += encoder.encode(frame)
    return [(bytes(packet), packet.is_keyframe) for packet in packets + encoder.encode(None)]


def make_samples(header, seconds=2.0, *, marks=(), faults=(), picture=numbered_jpeg):
    """Every sample of a clean take, in order of arrival, with `faults` applied.

    A mark is a time, or (time, name, succeeded). A fault is a function of a sample and its time in
    seconds, which returns a sample or None. H.264 starts with 5 frames of pre-roll.
    """
    start_ns, settings = header.started_monotonic_ns, header.settings

    def timing(time_s, number=0):
        since_ns = round(time_s * SECOND_NS)
        return {
            "capture_ns": start_ns + since_ns,
            "arrival_ns": start_ns + since_ns + DELIVERY_NS,
            "device_ns": DEVICE_EPOCH_NS + since_ns,
            "sequence": number,
        }

    def ticks(hz):
        return [(n, n / hz, timing(n / hz, n)) for n in range(math.ceil(seconds * hz))]

    is_h264 = header.rig.headset and header.rig.headset.video_codec == "h264"
    video_slots = settings.capture_mode.eye_slots if is_h264 else ()
    samples = [
        CameraFrame(slot=slot, jpeg=picture(n, form.size, place), **times)
        for place, (slot, form) in enumerate(settings.cameras.items())
        if slot not in video_slots
        for n, _, times in ticks(form.fps)
    ]
    samples = _each_unique(samples)
    if video_slots:
        numbers = range(-5, math.ceil(seconds * HEAD_FPS))
        places = tuple(list(settings.cameras).index(slot) for slot in video_slots)
        packets = _h264_packets(numbers, settings.eye_size, places)
        for count, (n, (data, keyframe)) in enumerate(zip(numbers, packets, strict=True)):
            times = timing(n / HEAD_FPS, count) | {"device_ns": 0}
            samples.append(
                VideoPacket(eye_slots=video_slots, data=data, keyframe=keyframe, **times)
            )
    samples += _robot_samples(settings.robot, ticks) if settings.robot else _hand_samples(ticks)
    for mark in marks:
        time_s, name, succeeded = mark if isinstance(mark, tuple) else (mark, "", True)
        samples.append(Mark(name=name, succeeded=succeeded, **timing(time_s) | {"device_ns": 0}))
    for fault in faults:
        changed = (fault(sample, (sample.capture_ns - start_ns) / SECOND_NS) for sample in samples)
        samples = [sample for sample in changed if sample]
    return sorted(samples, key=lambda sample: sample.arrival_ns)


def _each_unique(frames):
    """A real camera's noise keeps even a still scene from repeating, which would be a freeze."""
    return frames[:1] + [
        replace(frame, jpeg=frame.jpeg + b"%d" % frame.sequence)
        if frame.jpeg == before.jpeg
        else frame
        for before, frame in pairwise(frames)
    ]


def _robot_samples(robot, ticks):
    for stream in robot.streams:
        for _, time_s, times in ticks(robot.fps):
            yield VectorSample(stream=stream, values=true_vector(robot, stream, time_s), **times)


_sampled_pose = cache(true_pose)


def _hand_samples(ticks):
    for _, time_s, times in ticks(POSE_HZ):
        for body in Body:
            pose = _sampled_pose(body, time_s)
            yield PoseSample(body=body, pose=pose, tracking=Tracking.TRACKED, **times)
    for _, time_s, times in ticks(GRIPPER_HZ):
        for side in Side:
            angle_rad = true_angle(side, time_s)
            yield EncoderSample(side=side, angle_rad=angle_rad, velocity_rad_s=0.5, **times)
            yield ImuSample(
                side=side,
                acceleration_m_s2=(0.0, 0.0, 9.81),
                angular_velocity_rad_s=(0.0, 0.1, 0.0),
                magnetic_field_t=None,
                temperature_c=31.5,
                **times,
            )


def alter(stream, change, start_s=-math.inf, end_s=math.inf):
    """A fault that passes one stream's samples through `change` for a while.

    Streams are named as in flags: a slot, `head`, `left_tracker`, `left_encoder`, `left_imu`,
    `head_h264`, `qpos`, ...
    """

    def fault(sample, time_s):
        hit = start_s <= time_s < end_s and stream_name(topic_of(sample)) == stream
        return change(sample) if hit else sample

    return fault


def drop(stream, *span_s):
    return alter(stream, lambda sample: None, *span_s)


def corrupt(slot, *span_s):
    def cut(frame):
        return replace(frame, jpeg=frame.jpeg[: len(frame.jpeg) // 2], defect=Defect.INCOMPLETE)

    return alter(slot, cut, *span_s)


def freeze(slot, *span_s):
    """The camera repeats the first picture of that time."""
    first = []

    def repeat(frame):
        first.append(frame.jpeg)
        return replace(frame, jpeg=first[0])

    return alter(slot, repeat, *span_s)


def garble(slot, *span_s):
    """Frames that look whole, and do not decode."""
    return alter(slot, lambda frame: replace(frame, jpeg=b"junk %d" % frame.sequence), *span_s)


def lose_tracking(body, *span_s):
    return alter(body, lambda sample: replace(sample, tracking=Tracking.OUT_OF_VIEW), *span_s)


def write_samples(path, header, samples, seconds, *, discard=None, score=None, closed=True):
    """Returns the result. Unless `closed`, leaves `<path>.partial` as a killed daemon would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    assessment = Assessment(header)
    with closing(EpisodeWriter(partial_path(path), header)) as writer:
        writer.begin()
        for items in in_chunks(map(TopicSample.of, samples)):
            writer.write(items)
            assessment.add(items)
        stopped_ns = header.started_monotonic_ns + round(seconds * SECOND_NS)
        result = assessment.result(stopped_ns, discard, score)
        if closed:
            writer.end([], result)
            writer.publish(path)
    return result


def write_episode(
    path,
    mode="dual_gripper",
    seconds=2.0,
    *,
    header=None,
    marks=(),
    faults=(),
    picture=numbered_jpeg,
    discard=None,
    score=None,
    closed=True,
    **header_options,
):
    """Returns the file's path. `header_options` go to `make_header`."""
    header = header or make_header(mode, **header_options)
    written = path if closed else partial_path(path)
    # Takes that differ only in a header of the same length have the same bytes after it.
    record = serialised(header_record(header))
    shape = (len(record), header.model_dump_json(include=SHAPES_THE_FILE), seconds, tuple(marks))
    key = (*shape, picture, discard, score, closed)
    repeatable = not faults and picture in (numbered_jpeg, label, tiny_jpeg)
    if repeatable and key in _files:
        before, after = _files[key]
        path.parent.mkdir(parents=True, exist_ok=True)
        written.write_bytes(before + record + after)
        return written
    samples = make_samples(header, seconds, marks=marks, faults=faults, picture=picture)
    write_samples(path, header, samples, seconds, discard=discard, score=score, closed=closed)
    if repeatable and written.stat().st_size < LARGEST_KEPT_BYTES:
        _files[key] = written.read_bytes().split(record, 1)
        if len(_files) > MOST_KEPT_FILES:
            del _files[next(iter(_files))]
    return written
