"""What a take and its dataset hold, by other people's readers, against what `KnownRobot` sent."""

import io
import json
from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

import av
import numpy as np
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from PIL import Image

from tests.support import bridge_robot as known
from tests.support.bridge_robot import ARMS, BAND, COLOURS, NUMBER_BITS, SECOND_NS
from tests.support.datasets import rows

EDGE_NS = SECOND_NS // 10  # a sample this near to a take's start or stop may be on either side
FLOAT32 = 1e-6
INTERPOLATED = 2e-3  # a chord of the motion, from one reading to the next at 30 Hz or more
BRIDGED = 0.02  # the same across a gap of 200 ms, in a row that is not `valid`
COLOUR_LEVELS = 12  # what JPEG and H.264 may change, on average


class Count(NamedTuple):
    sent: int  # during the take
    recorded: int  # of those


class Truth:
    """Reads the episode's file, and asserts that each sample in it is one that was sent.

    A *source* is a camera, or a stream of one arm, such as `qpos/left`. `cameras` gives the
    robot's name for each that the project calls otherwise. In `unchecked` are the poses whose
    gripper comes from another message, and so from another moment.
    """

    def __init__(self, robot, path, cameras=None, unchecked=()):
        self.robot, self._cameras, self._unchecked = robot, cameras or {}, unchecked
        self.sent = defaultdict(list)  # source: (true_ns, number), in order
        for line in (robot.folder / "sent.txt").read_text().split("\n")[:-1]:
            source, true_ns, number = line.split()
            self.sent[source].append((int(true_ns), int(number)))
        for sent in self.sent.values():
            sent.sort()
        self.recorded = defaultdict(list)  # source: true_ns
        self.capture_errors_ms = defaultdict(list)
        self.losses = []
        with path.open("rb") as file:
            reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
            records = {record.name: record.metadata["json"] for record in reader.iter_metadata()}
            self.header = json.loads(records["umi.episode"])
            self.result = json.loads(records["umi.result"])
            self.began_ns = self.header["started_monotonic_ns"]
            self._wall_offset_ns = self.header["started_wall_ns"] - self.began_ns
            for _, channel, message, content in reader.iter_decoded_messages(log_time_order=False):
                capture_ns = message.publish_time - self._wall_offset_ns
                kind, _, name = channel.topic[1:].partition("/")
                if kind == "robot":
                    self._read_vector(name, content, capture_ns)
                elif kind == "camera":
                    self._read_picture(name.removesuffix("/jpeg"), content.data, capture_ns)
                elif kind == "events" and content.HasField("loss"):
                    self.losses.append(content.loss)
        self.ended_ns = self.began_ns + round(self.result["duration_s"] * SECOND_NS)

    def counts(self):
        """For every source that was sent."""
        counts = {}
        for source, sent in self.sent.items():
            times = {ns for ns, _ in sent if self.began_ns + EDGE_NS < ns < self.ended_ns - EDGE_NS}
            counts[source] = Count(len(times), len(times.intersection(self.recorded[source])))
        return counts

    def row_errors_ms(self, dataset):
        """By source, how much later than each row's time its values or its picture were true."""
        table, errors_ms = rows(dataset), {}
        times_ns = [round(s * SECOND_NS) - self._wall_offset_ns for s in table["capture_time"]]
        tolerances = np.where(table["valid"], INTERPOLATED, BRIDGED)
        declared = self.header["settings"]["robot"]
        columns = {stream: name for stream, name in declared["columns"].items() if name}
        assert np.array_equal(table["observation.state"], table[columns["qpos"]])
        if declared["action_source"] == "command":
            command = columns.get("action_qpos") or columns["action_eef"]
            assert np.array_equal(table["action"], table[command])
        for stream, column in columns.items():
            for arm, vectors in zip(ARMS, np.hsplit(table[column], len(ARMS)), strict=True):
                late_ns = []
                for vector, row_ns, tolerance in zip(vectors, times_ns, tolerances, strict=True):
                    shown_ns = known.time_shown_ns(stream, arm, vector, row_ns)
                    self._compare(stream, arm, dict(enumerate(vector)), shown_ns, tolerance)
                    late_ns.append(shown_ns - row_ns)
                errors_ms[f"{stream}/{arm}"] = np.array(late_ns) / 1e6
        for name in declared["cameras"]:
            camera = self._cameras.get(name, name)
            frames = _frames(sorted(dataset.glob(f"videos/observation.images.{name}/*/*.mp4")))
            late_ns = [
                self._identify(camera, frame, row_ns)[0] - row_ns
                for frame, row_ns in zip(frames, times_ns, strict=True)
            ]
            errors_ms[camera] = np.array(late_ns) / 1e6
        return errors_ms

    def _read_vector(self, stream, vector, capture_ns):
        width = len(known.values(stream, "left", 0))
        places = vector.places or range(len(ARMS) * width)
        by_arm = defaultdict(dict)
        for place, value in zip(places, vector.values, strict=True):
            by_arm[list(ARMS)[place // width]][place % width] = value
        for arm, part in by_arm.items():
            # The stamp may be zero or simulated, so the values tell the time where they can.
            if part.keys() >= {0, 1}:
                about_ns = known.time_shown_ns(stream, arm, part, capture_ns)
            else:
                about_ns = vector.device_ns - known.CLOCK_OFFSET_NS
            sent = self.sent[f"{stream}/{arm}"]
            true_ns, _ = min(_around(sent, about_ns, 1), key=lambda one: abs(one[0] - about_ns))
            self._compare(stream, arm, part, true_ns, FLOAT32)
            self._note(f"{stream}/{arm}", true_ns, capture_ns)

    def _compare(self, stream, arm, part, true_ns, tolerance):
        expected = known.values(stream, arm, true_ns)
        places = range(len(expected) - (stream in self._unchecked))
        error = max((abs(part[at] - expected[at]) for at in places if at in part), default=0)
        assert error < tolerance, f"{stream}/{arm} has {part}, and {expected} was true"

    def _read_picture(self, name, jpeg, capture_ns):
        camera = self._cameras.get(name, name)
        true_ns, number = self._identify(camera, np.array(Image.open(io.BytesIO(jpeg))), capture_ns)
        if (sent := self.robot.jpeg_file(camera, number)).exists():
            assert jpeg == sent.read_bytes(), f"picture {number} of {camera} was changed"
        self._note(camera, true_ns, capture_ns)

    def _identify(self, camera, rgb, near_ns):
        """When this picture was taken, and its number. All of it must be as it was sent."""
        width, height = self.robot.width, self.robot.height
        assert rgb.shape == (height, width, 3)
        band, cell = rgb[height // BAND // 2].astype(int), width // (NUMBER_BITS + 2)
        shown = sum(int(band[bit * cell + cell // 2, 1] > 128) << bit for bit in range(NUMBER_BITS))
        colour = band[(NUMBER_BITS + 1) * cell]
        assert np.abs(colour - COLOURS[camera]).max() < COLOUR_LEVELS, f"{camera} shows {colour}"
        near = _around(self.sent[camera], near_ns, 2**NUMBER_BITS // 2)
        alike = [one for one in near if one[1] % 2**NUMBER_BITS == shown]
        assert alike, f"{camera} did not send picture {shown} near that time"
        true_ns, number = min(alike, key=lambda one: abs(one[0] - near_ns))
        sent = np.frombuffer(self.robot.pixels(camera, number), np.uint8).reshape(rgb.shape)
        assert np.abs(rgb[::4, ::4] - sent[::4, ::4].astype(int)).mean() < COLOUR_LEVELS
        return true_ns, number

    def _note(self, source, true_ns, capture_ns):
        self.recorded[source].append(true_ns)
        self.capture_errors_ms[source].append((capture_ns - true_ns) / 1e6)


def _around(sent, time_ns, reach):
    place = bisect_left(sent, (time_ns,))
    return sent[max(place - reach, 0) : place + reach]


def _frames(videos):
    for video in videos:
        with av.open(str(video)) as container:
            yield from (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))
