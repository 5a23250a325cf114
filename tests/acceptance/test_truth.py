"""One take, from the long press to the dataset, compared with what the simulator really did.

The files are read with other people's readers, and the expected poses are worked out with SciPy.
"""

import json
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from scipy.spatial.transform import Rotation, Slerp

from tests.support.cli import umi
from tests.support.datasets import meta
from tests.support.virtual_rig import VirtualRig
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_SLOTS, TACTILE_SLOTS
from umi_daemon.sim.pictures import CHART_RGB
from umi_daemon.sim.readback import read_chart, read_frame_number

MS = 1_000_000
ROW_NS = 1e9 / 30
CLOCK_ERROR_NS = 5 * MS
FLASH_NS = 200 * MS
SLOTS = (*GRIPPER_SLOTS, *EYE_SLOTS.values())
STATE_COLUMNS = {"left_tcp": 0, "right_tcp": 10, "head": 20}


@dataclass(frozen=True)
class Setup:
    headset: str
    firmware: str
    tactile_orientation: str
    undistort_wrist: bool

    @property
    def stamped_slots(self):
        """The stock app's H.264 has no stamps, so its eyes are only as timely as their arrival."""
        return SLOTS if self.headset == "xense" else GRIPPER_SLOTS


@dataclass(frozen=True)
class Shown:
    """What one camera's video shows, row by row."""

    shape: tuple
    numbers: list
    white: np.ndarray
    last_chart: np.ndarray


@dataclass(frozen=True)
class Take:
    setup: Setup
    episode: dict
    file: Path
    truth: dict
    chart_since_ns: int
    rows_ns: np.ndarray
    rows: dict
    videos: dict
    times_ns: dict  # by topic: the arrival and the capture of each message
    latencies_ns: dict  # by slot: what the dataset says that it subtracted

    def true(self, kind, stream, field):
        return np.array([entry[field] for entry in self.truth[kind][stream]])

    def sought_ns(self, slot):
        """The date of the picture that each row wants, which is later by the camera's latency."""
        return self.rows_ns + self.latencies_ns[slot]

    def exposures_ns(self, slot):
        """When the frame on each row was really taken."""
        by_number = {frame["number"]: frame["true_ns"] for frame in self.truth["frames"][slot]}
        return np.array([by_number[number] for number in self.videos[slot].numbers])

    def true_poses(self, body):
        """At each row, in the frame of the head's position and level heading at the first."""
        positions, rotations = self._in_the_world(body)
        origins, heads = self._in_the_world("head")
        x, y, _ = heads[0].apply([1, 0, 0])
        unturn = Rotation.from_euler("z", -np.arctan2(y, x))
        return unturn.apply(positions - origins[0]), unturn * rotations

    def _in_the_world(self, body):
        times_ns = self.true("poses", body, "true_ns")
        axes = self.true("poses", body, "position").T
        turning = Slerp(times_ns, Rotation.from_quat(self.true("poses", body, "orientation")))
        positions = np.column_stack([np.interp(self.rows_ns, times_ns, axis) for axis in axes])
        return positions, turning(self.rows_ns)


STOCK_APP = Setup("xrobotoolkit", "1.2.7", "portrait", undistort_wrist=True)
VENDORS_APP = Setup("xense", "1.2.2", "landscape", undistort_wrist=False)


@pytest.fixture(scope="module", params=[STOCK_APP, VENDORS_APP], ids=lambda setup: setup.headset)
def take(request, tmp_path_factory):
    setup, folder = request.param, tmp_path_factory.mktemp("truth")
    with VirtualRig(folder, headset=setup.headset, firmware=setup.firmware, animated=True) as rig:
        rig.new_task(
            "dual_gripper_stereo",
            tactile_orientation=setup.tactile_orientation,
            undistort_wrist=setup.undistort_wrist,
        )
        rig.wait_until_ready()
        rig.start_take()
        rig.let_run(2.2)  # the hands reach for the blocks and close on them
        rig.sim.flash()
        rig.sim.chart()
        chart_since_ns = rig.clock.now_ns()
        rig.let_run(0.3)
        episode = rig.post("/recording/stop")
        truth, file = rig.sim.truth(), rig.episode_file(episode)

    dataset = folder / "dataset"
    exported = umi("export", file, "--out", dataset, "--no-cache")
    assert exported.returncode == 0, exported.stderr
    (table,) = dataset.glob("data/*/*.parquet")
    rows = {key: np.array(values) for key, values in pq.read_table(table).to_pydict().items()}
    wall_ahead_ns, times_ns = read_times(file)
    rows_ns = (rows["capture_time"] * 1e9).astype(np.int64) - wall_ahead_ns
    videos = {slot: watch(dataset, slot, setup.undistort_wrist) for slot in SLOTS}
    (device,) = meta(dataset, "xumi_collection_devices")["devices"].values()
    latencies_ns = {slot: (device["cameras"][slot]["latency_ms"] or 0) * MS for slot in SLOTS}
    return Take(
        setup, episode, file, truth, chart_since_ns, rows_ns, rows, videos, times_ns, latencies_ns
    )


def read_times(file):
    """How far the file's times are ahead of the monotonic clock, and its times on that clock."""
    times_ns = defaultdict(list)
    with file.open("rb") as stream:
        reader = make_reader(stream)
        header = json.loads(next(reader.iter_metadata()).metadata["json"])
        ahead_ns = header["started_wall_ns"] - header["started_monotonic_ns"]
        for _, channel, message in reader.iter_messages():
            times_ns[channel.topic].append((message.log_time, message.publish_time))
    return ahead_ns, {topic: np.array(each).T - ahead_ns for topic, each in times_ns.items()}


def watch(dataset, slot, undistorted):
    (video,) = dataset.glob(f"videos/observation.images.{slot}/*/*.mp4")
    numbers, white = [], []
    with av.open(video) as container:
        for frame in container.decode(video=0):
            rgb = frame.to_ndarray(format="rgb24")
            numbers.append(read_frame_number(rgb, slot, undistorted=undistorted))
            white.append(rgb[::16, ::16].mean() > 240)
    return Shown(
        rgb.shape, numbers, np.array(white), read_chart(rgb, slot, undistorted=undistorted)
    )


def recorded_left_eyes(file):
    """The frame number in each H.264 packet of the raw file."""
    decoder = av.CodecContext.create("h264", "r")
    with file.open("rb") as stream:
        reader = make_reader(stream, decoder_factories=[DecoderFactory()])
        videos = reader.iter_decoded_messages(topics=["/camera/head/h264"], log_time_order=False)
        for packet in [*(av.Packet(video.data) for *_, video in videos), None]:
            for frame in decoder.decode(packet):
                left, _ = np.hsplit(frame.to_ndarray(format="rgb24"), 2)
                yield read_frame_number(left, "head_left")


def test_the_take_is_clean_and_its_rows_cover_it(take):
    assert take.episode["state"] == "ready"
    assert take.episode["flags"] == []
    assert len(take.rows_ns) >= (take.episode["duration_s"] - 0.5) * 30 - 1
    assert np.diff(take.rows_ns) == pytest.approx(ROW_NS, abs=MS / 100)
    assert take.rows["valid"].all()


def test_no_timestamp_step_is_short(take):
    streams = [f"/camera/{slot}/jpeg" for slot in take.setup.stamped_slots]
    streams += [topic for topic in take.times_ns if topic.startswith(("/pose/", "/gripper/"))]
    for topic in streams:
        steps_ns = np.diff(take.times_ns[topic][1])
        assert steps_ns.min() > 0.7 * np.median(steps_ns), topic


def test_tactile_pictures_are_rectified_in_the_projects_orientation(take):
    shape = (400, 700, 3) if take.setup.tactile_orientation == "landscape" else (700, 400, 3)
    assert {take.videos[slot].shape for slot in TACTILE_SLOTS} == {shape}


def test_every_row_shows_the_nearest_frame_of_every_camera(take):
    for slot in take.setup.stamped_slots:
        half_period_ns = np.diff(take.true("frames", slot, "true_ns")).min() / 2
        off_ns = np.abs(take.exposures_ns(slot) - take.sought_ns(slot))
        assert off_ns.max() <= half_period_ns + CLOCK_ERROR_NS, slot


def test_cameras_with_no_latency_are_shifted_by_at_most_5_ms(take):
    for slot in take.setup.stamped_slots:
        assert abs(take.latencies_ns[slot]) <= 5 * MS, slot


def test_the_eyes_decode_from_the_first_row_in_order_and_in_step(take):
    left, right = (take.exposures_ns(slot) for slot in EYE_SLOTS.values())
    assert len(left) == len(right) == len(take.rows_ns)
    assert (np.diff(left) >= 0).all()
    assert (left == right).all()
    assert left[-1] - left[0] > (take.rows_ns[-1] - take.rows_ns[0]) / 2


@pytest.mark.parametrize("take", [STOCK_APP], ids=["xrobotoolkit"], indirect=True)
def test_h264_is_dated_no_earlier_than_it_was_taken_and_no_later_than_it_came(take):
    by_number = {frame["number"]: frame["true_ns"] for frame in take.truth["frames"]["head_left"]}
    taken_ns = np.array([by_number[number] for number in recorded_left_eyes(take.file)])
    came_ns = take.times_ns["/camera/head/h264"][0]
    by_arrival_ns, by_truth_ns = (
        taken_ns[np.abs(times_ns[:, None] - take.sought_ns("head_left")).argmin(axis=0)]
        for times_ns in (came_ns, taken_ns)
    )
    shown_ns = take.exposures_ns("head_left")
    assert (by_arrival_ns <= shown_ns).all() and (shown_ns <= by_truth_ns).all()


@pytest.mark.parametrize("body", STATE_COLUMNS)
def test_poses_are_within_2_mm_and_half_a_degree(take, body):
    (flash_ns,) = take.truth["flashes_ns"]
    steps_ns = np.array([flash_ns, flash_ns + FLASH_NS])
    calm = np.abs(take.rows_ns[:, None] - steps_ns).min(axis=1) > ROW_NS
    positions, rotations = take.true_poses(body)
    exported = take.rows["observation.state"][:, STATE_COLUMNS[body] :]

    assert np.linalg.norm(exported[:, :3] - positions, axis=1)[calm].max() < 0.002
    first_two_columns = rotations.as_matrix().transpose(0, 2, 1)[:, :2].reshape(-1, 6)
    assert np.abs(exported[:, 3:9] - first_two_columns).max() < np.radians(0.5)
    if body != "head":
        assert np.ptp(positions, axis=0).max() > 0.1, "a hand that stays put proves nothing"


@pytest.mark.parametrize("side", ["left", "right"])
def test_openings_follow_the_jaws(take, side):
    true = np.interp(
        take.rows_ns, *(take.true("openings", side, f) for f in ("true_ns", "opening"))
    )
    exported = take.rows["observation.state"][:, STATE_COLUMNS[f"{side}_tcp"] + 9]
    assert np.ptp(true) > 0.4
    assert np.abs(exported - true).max() < 0.02  # 13 ms, at the jaws' top speed


def test_each_action_is_the_next_state(take):
    assert (take.rows["action"][:-1] == take.rows["observation.state"][1:]).all()


def test_the_flash_and_the_pose_step_land_within_one_row(take):
    heights = take.rows["observation.state"][:, [2, 12]]
    # The step may fall across two rows. Its row is the first that has risen by 12 mm.
    step_rows = (np.diff(heights, axis=0) > 0.012).argmax(axis=0) + 1
    (flash_ns,) = take.truth["flashes_ns"]
    assert np.abs(step_rows - np.searchsorted(take.rows_ns, flash_ns)).max() <= 1
    for slot in SLOTS:
        white_rows = np.flatnonzero(take.videos[slot].white)
        assert 5 <= len(white_rows) <= 7, slot
        assert np.abs(step_rows - white_rows[0]).max() <= 1, slot


def test_the_colour_chart_reads_back_within_3_levels(take):
    for slot in SLOTS:
        assert take.exposures_ns(slot)[-1] > take.chart_since_ns, slot
        assert np.abs(take.videos[slot].last_chart - CHART_RGB).max() <= 3, slot


def test_the_raw_file_holds_every_jpeg_that_was_sent_byte_for_byte(take):
    recorded = {f"/camera/{slot}/jpeg": [] for slot in take.setup.stamped_slots}
    with take.file.open("rb") as stream:
        reader = make_reader(stream, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, message, image in reader.iter_decoded_messages(topics=list(recorded)):
            recorded[channel.topic].append((message.sequence, zlib.crc32(image.data)))

    for slot, frames in zip(take.setup.stamped_slots, recorded.values(), strict=True):
        sent = {frame["number"]: frame for frame in take.truth["frames"][slot]}
        first, last = frames[0][0], frames[-1][0]
        assert frames == [(n, sent[n]["crc32"]) for n in range(first, last + 1)], slot
        assert sent[first]["true_ns"] <= take.rows_ns[0] + CLOCK_ERROR_NS, slot
        assert sent[last]["true_ns"] >= take.rows_ns[-1] - CLOCK_ERROR_NS, slot
