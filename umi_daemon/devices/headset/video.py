"""The stock app's H.264: asking for it, and making packets that can be decoded. No I/O.

The stream carries no stamps, so a picture is dated to its arrival. An export steadies those times.
"""

from collections import defaultdict

from firmware_protocol.errors import MalformedError
from firmware_protocol.headset_messages import RenderMode, StartVideo, StopVideo
from firmware_protocol.headset_video import START_CODE, NalType, nal_units, picture_size
from umi_daemon.devices.headset.eyes import SLOTS, EyeMeter, WantedVideo
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.samples import VideoPacket
from umi_daemon.model.slots import HEAD_FPS, Size

RENDER_MODES: dict[tuple[str, ...], RenderMode] = {
    SLOTS[:1]: RenderMode.LEFT,
    SLOTS[1:]: RenderMode.RIGHT,
    SLOTS: RenderMode.SIDE_BY_SIDE,
}
PAUSE_NS = 500 * MILLISECOND_NS  # before a start: the camera closes, or JPEG eyes show up unasked
FIRST_PATIENCE_NS = 3 * SECOND_NS
LAST_PATIENCE_NS = 24 * SECOND_NS
# The app sends a keyframe each second.
MAX_PREROLL_PACKETS = 300
MAX_PREROLL_BYTES = 16 * 1024 * 1024


class H264Stream:
    """The video of one `WantedVideo`, over however many connections it takes."""

    def __init__(self, wanted: WantedVideo, port: int, now_ns: int) -> None:
        self.wanted = wanted
        self.requested = False
        self.meters: dict[str, EyeMeter] = defaultdict(EyeMeter)
        self.preroll: list[VideoPacket] = []  # since the last keyframe
        self._port = port
        self._due_ns = now_ns + PAUSE_NS
        self._patience_ns = FIRST_PATIENCE_NS
        self._parameter_sets: dict[int, bytes] = {}
        self._eye_size: Size = (0, 0)
        self._decodable = False
        self._preroll_bytes = self._count = self._capture_ns = 0

    def due_request(self, now_ns: int) -> StartVideo | StopVideo | None:
        """Starts the video; while none comes, stops and starts it ever more slowly."""
        eyes, (width, height) = self.wanted
        if not eyes or now_ns < self._due_ns:
            return None
        self.requested = not self.requested
        if not self.requested:
            self._due_ns = now_ns + PAUSE_NS
            self._patience_ns = min(2 * self._patience_ns, LAST_PATIENCE_NS)
            return StopVideo()
        self._due_ns = now_ns + self._patience_ns
        return StartVideo(self._port, width * len(eyes), height, HEAD_FPS, RENDER_MODES[eyes])

    def interrupt(self) -> None:
        """Something is missing, so nothing can be decoded before the next keyframe."""
        self._decodable = False
        self.preroll = []

    def receive(self, record: bytes, arrival_ns: int) -> VideoPacket | None:
        units = dict(nal_units(record))
        self._keep_parameter_sets(units)
        keyframe = NalType.KEY_SLICE in units
        if keyframe and len(self._parameter_sets) == 2:
            self._decodable = True
            if not units.keys() >= self._parameter_sets.keys():
                sets = (START_CODE + unit for _, unit in sorted(self._parameter_sets.items()))
                record = b"".join(sets) + record
        if not (keyframe or NalType.SLICE in units):
            return None
        self._count += 1  # also for a picture that we drop, so that a take counts it as missed
        if not self._decodable:
            return None
        self._capture_ns = max(arrival_ns, self._capture_ns + 1)  # several may come in one read
        packet = VideoPacket(
            capture_ns=self._capture_ns,
            arrival_ns=arrival_ns,
            sequence=self._count,
            eye_slots=self.wanted.eye_slots,
            data=record,
            keyframe=keyframe,
        )
        self._note(packet)
        return packet

    def _keep_parameter_sets(self, units: dict[int, bytes]) -> None:
        if sps := units.get(NalType.SPS):
            width, height = picture_size(sps)
            if min(width, height) <= 0:
                raise MalformedError("the SPS describes no picture")
            self._eye_size = (width // len(self.wanted.eye_slots), height)
        for kind in (NalType.SPS, NalType.PPS):
            if kind in units:
                self._parameter_sets[kind] = units[kind]

    def _note(self, packet: VideoPacket) -> None:
        self._patience_ns = FIRST_PATIENCE_NS
        self._due_ns = packet.arrival_ns + FIRST_PATIENCE_NS
        for slot in packet.eye_slots:
            share = len(packet.data) // len(packet.eye_slots)
            self.meters[slot].count(self._eye_size, share, packet.arrival_ns)
        if packet.keyframe:
            self.preroll, self._preroll_bytes = [], 0
        if packet.keyframe or self.preroll:
            self.preroll.append(packet)
            self._preroll_bytes += len(packet.data)
        if len(self.preroll) > MAX_PREROLL_PACKETS or self._preroll_bytes > MAX_PREROLL_BYTES:
            self.preroll = []
