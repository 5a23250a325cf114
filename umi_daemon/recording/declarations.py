"""Names the channels of a file that has no summary, and whose chunks do not repeat them.

Such a file declares each channel once, between two chunks, where no checksum guards it. So a
declaration counts only if its topic is one that the take can have, and no other contradicts it.
"""

import re
from collections import Counter
from typing import BinaryIO, NamedTuple

from mcap.records import Channel, Message

from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.latency import eyes_in_one_picture
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.slots import EYE_SLOTS, Body, Side
from umi_daemon.recording import topics
from umi_daemon.recording.messages import EYES_NOTE
from umi_daemon.recording.scan import ChunkScan

MAX_GAP_BYTES = 16 << 20  # between two sound chunks, with room for a damaged one
ID_BEFORE_TOPIC = 8  # bytes: the channel's id, its schema's id, the topic's length
ENCODING = b"\x08\0\0\0protobuf"
EYE = "|".join(EYE_SLOTS.values()).encode()
EYES = re.compile(rb"%b.{4}((?:%b)(?:,(?:%b))?)(?![ -~])" % (EYES_NOTE.encode(), EYE, EYE), re.S)


class Declaration(NamedTuple):
    number: int
    topic: str
    notes: dict[str, str]


def declared_channels(file: BinaryIO, header: EpisodeHeader) -> dict[int, Channel]:
    """By id. One that cannot be named for certain is absent."""
    expected = _expected_topics(header)
    optional = [topics.EVENTS_TOPIC, *map(topics.robot_topic, RobotStream)]
    found, used = _search(file, {*expected, *optional})
    if len({each.topic for each in found}) == len(found) == max(used, default=0):
        # None is missing, and ids are given in the order of declaration.
        found = [each._replace(number=number) for number, each in enumerate(found, 1)]
    claims = Counter(claim for each in found for claim in (each.number, each.topic))
    sure = [each for each in found if claims[each.number] == claims[each.topic] == 1]
    numbers_left = used - {each.number for each in sure}
    topics_left = set(expected) - {each.topic for each in sure}
    if len(numbers_left) == len(topics_left) == 1:
        sure.append(Declaration(numbers_left.pop(), topics_left.pop(), {}))
    return {
        number: Channel(number, topic, "protobuf", notes, schema_id=0)
        for number, topic, notes in sure
        if notes or topic != topics.VIDEO_TOPIC
    }


def _expected_topics(header: EpisodeHeader) -> list[str]:
    settings = header.settings
    in_video = eyes_in_one_picture(header.rig, settings)
    pictures = [topics.camera_topic(slot) for slot in settings.cameras if slot not in in_video]
    pictures += [topics.VIDEO_TOPIC] if in_video else []
    if settings.robot:
        others = [topics.robot_topic(stream) for stream in settings.robot.streams]
    else:
        others = [topics.TRANSFORMS_TOPIC, *map(topics.pose_topic, Body)]
        others += [*map(topics.encoder_topic, Side), *map(topics.imu_topic, Side)]
    return [*pictures, *map(topics.stamps_topic, pictures), *others]


def _search(file: BinaryIO, possible: set[str]) -> tuple[list[Declaration], set[int]]:
    """The declarations in the file's order, and the ids that its messages use."""
    # Either its length before it or the encoding after it marks a topic, as one may be damaged.
    pattern = re.compile(
        b"|".join(
            b"%b(?:(?<=%b)|(?=%b))"
            % tuple(map(re.escape, (name, len(name).to_bytes(4, "little") + name, ENCODING)))
            for name in sorted((topic.encode() for topic in possible), reverse=True)
        )
    )
    found, used, gap_start = [], set(), 0
    for chunk in ChunkScan(file).chunks():
        file.seek(gap_start)
        gap = file.read(min(chunk.start - gap_start, MAX_GAP_BYTES))
        gap_start = chunk.end
        for match in pattern.finditer(gap, ID_BEFORE_TOPIC):
            number = int.from_bytes(gap[match.start() - ID_BEFORE_TOPIC :][:2], "little")
            eyes = EYES.match(gap, match.end() + len(ENCODING) + 8)  # past two lengths
            notes = {EYES_NOTE: eyes[1].decode()} if eyes else {}
            found.append(Declaration(number, match[0].decode(), notes))
        used |= {record.channel_id for record in chunk.records if isinstance(record, Message)}
    return found, used
