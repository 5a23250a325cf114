"""A robot whose every value and picture is a known function of the true time.

A test node of any transport publishes it. So this file needs only the standard library of
Python 3.8, and a node imports it as `bridge_robot`, from its own folder:

    robot = KnownRobot(folder)
    for source, number, true_ns in robot.ticks(robot.rates):
        if source in ARMS:
            publish(robot.send("qpos", source, true_ns), stamp_ns(true_ns))
        else:
            publish(robot.send_pixels(source, number, true_ns, "bgr8"), stamp_ns(true_ns))

The true time is CLOCK_MONOTONIC, which all processes of a machine share.
"""

import heapq
import itertools
import json
import math
import select
import sys
import time
from pathlib import Path

SECOND_NS = 10**9
JOINTS = ("waist", "shoulder", "elbow", "forearm", "wrist", "hand", "gripper")
ARMS = {arm: tuple(f"{arm}_{joint}" for joint in JOINTS) for arm in ("left", "right")}
STREAMS = ("qpos", "eef", "action_qpos", "action_eef")
# Red, green and blue differ in each, so that a patch shows the camera and the order of channels.
COLOURS = {"top": (220, 120, 30), "left_wrist": (40, 200, 110), "right_wrist": (130, 40, 210)}

CYCLE_NS = 4 * SECOND_NS  # of the motion
LEAD_NS = SECOND_NS // 5  # of a command over the arm
CLOCK_OFFSET_NS = 1_000_000 * SECOND_NS
NUMBER_BITS = 8  # a picture shows its number modulo 256
BAND = 6  # the number and the colour fill the top sixth of a picture


def stamp_ns(true_ns):
    """What the robot's own clock shows."""
    return true_ns + CLOCK_OFFSET_NS


def values(stream, arm, true_ns):
    """Seven joints, or `x y z qw qx qy qz gripper`. The first two go round a circle."""
    angle = 2 * math.pi * ((true_ns + _ahead_ns(stream, arm)) % CYCLE_NS) / CYCLE_NS
    circle = [math.sin(angle), math.cos(angle)]
    gripper = 0.5 + 0.4 * math.sin(angle + 1)
    if stream.endswith("qpos"):
        return [*circle, *(joint + 0.5 * math.sin(angle + joint) for joint in range(2, 6)), gripper]
    half_turn = 0.5 * math.sin(angle + 2)
    axis = [part / 7 * math.sin(half_turn) for part in (2, 3, 6)]
    return [*circle, 0.3 + 0.1 * math.sin(angle + 3), math.cos(half_turn), *axis, gripper]


def time_shown_ns(stream, arm, vector, near_ns):
    """The true time at which the arm had these values, within half a cycle of `near_ns`."""
    in_cycle_ns = round(math.atan2(vector[0], vector[1]) / (2 * math.pi) * CYCLE_NS)
    late_ns = in_cycle_ns - _ahead_ns(stream, arm) - near_ns
    return near_ns + (late_ns + CYCLE_NS // 2) % CYCLE_NS - CYCLE_NS // 2


def _ahead_ns(stream, arm):
    return LEAD_NS * stream.startswith("action") + CYCLE_NS // 3 * (arm == "right")


class KnownRobot:
    """`BridgeCell.prepare_robot` fills the folder. All that is sent is noted there."""

    def __init__(self, folder):
        self.folder = Path(folder)
        settings = json.loads((self.folder / "robot.json").read_text())
        self.hz, self.fps, self.cameras = settings["hz"], settings["fps"], settings["cameras"]
        self.rates = {**dict.fromkeys(ARMS, self.hz), **dict.fromkeys(self.cameras, self.fps)}
        self.width, self.height = settings["size"]
        self._rgb = (self.folder / "scene.rgb").read_bytes()  # two pictures high
        bgr = bytearray(self._rgb)
        bgr[0::3], bgr[2::3] = self._rgb[2::3], self._rgb[0::3]
        self._scenes = {"rgb8": memoryview(self._rgb), "bgr8": memoryview(bgr)}
        self._unwritten = []

    def ticks(self, sources):
        """Yields (source, number, true_ns) as each falls due, until the standard input closes.

        `sources` gives each one's rate. They are all out of phase. Like a sensor's, the times are
        regular even when a busy machine delivers them late.
        """
        began_ns = time.monotonic_ns()

        def schedule(place, source, hz):
            for number in itertools.count():
                phase = 0.37 * place % 1
                yield began_ns + round((number + phase) * SECOND_NS / hz), source, number

        schedules = [schedule(place, *source) for place, source in enumerate(sources.items())]
        for true_ns, source, number in heapq.merge(*schedules):
            wait_s = max(true_ns - time.monotonic_ns(), 0) / SECOND_NS
            ended = select.select([sys.stdin], [], [], wait_s)[0]
            if ended or len(self._unwritten) >= self.hz // 2:
                with (self.folder / "sent.txt").open("a") as file:
                    file.write("".join(self._unwritten))
                self._unwritten.clear()
            if ended:
                return
            yield source, number, true_ns

    def send(self, stream, arm, true_ns):
        """The values, which are noted as sent."""
        self._unwritten.append(f"{stream}/{arm} {true_ns} 0\n")
        return values(stream, arm, true_ns)

    def send_pixels(self, camera, number, true_ns, encoding="rgb8", padding=0):
        self._unwritten.append(f"{camera} {true_ns} {number}\n")
        return self.pixels(camera, number, encoding, padding)

    def send_jpeg(self, camera, number, true_ns):
        """Only for a camera that was among `prepare_robot`'s `compressed`."""
        self._unwritten.append(f"{camera} {true_ns} {number}\n")
        return self.jpeg_file(camera, number).read_bytes()

    def jpeg_file(self, camera, number):
        return self.folder / f"{camera}.{number % 2**NUMBER_BITS}.jpg"

    def pixels(self, camera, number, encoding="rgb8", padding=0):
        """A band with the number's bits and the camera's colour, above a scene that pans."""
        colour = bytes(COLOURS[camera][:: 1 if encoding == "rgb8" else -1])
        bits = [b"\xff\xff\xff" if number >> bit & 1 else b"\0\0\0" for bit in range(NUMBER_BITS)]
        cell, step = self.width // (NUMBER_BITS + 2), 3 * self.width
        band = b"".join(pixel * cell for pixel in bits) + colour * (self.width - NUMBER_BITS * cell)
        band_rows, top = self.height // BAND, abs(number % 256 - 128) * self.height // 128
        scene = self._scenes[encoding][top * step : (top + self.height - band_rows) * step]
        pixels = b"".join([band * band_rows, scene])
        if not padding:
            return pixels
        rows = (pixels[start : start + step] for start in range(0, len(pixels), step))
        return b"".join(row + b"\x55" * padding for row in rows)
