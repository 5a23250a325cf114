"""Episode files as the reference MCAP reader sees them."""

from collections import defaultdict

from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from mcap_protobuf.decoder import DecoderFactory


def reference_records(path):
    """Every record from the start, with chunks opened and their checksums verified."""
    with path.open("rb") as file:
        return list(StreamReader(file, validate_crcs=True).records)


def reference_messages(path):
    """By topic, through the file's index: (message, decoded message), in order of arrival."""
    topics = defaultdict(list)
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, message, decoded in reader.iter_decoded_messages():
            topics[channel.topic].append((message, decoded))
    return dict(topics)
