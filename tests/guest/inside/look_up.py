"""Runs inside the guest. Asks for a .local name by multicast, and prints its address, if any."""

import socket
import struct
import sys
from contextlib import suppress

labels = b"".join(bytes([len(label)]) + label.encode() for label in sys.argv[1].split("."))
with socket.socket(type=socket.SOCK_DGRAM) as asker, suppress(TimeoutError):
    asker.settimeout(1)
    question = struct.pack("!6H", 1, 0, 1, 0, 0, 0) + labels + struct.pack("!B2H", 0, 1, 1)
    asker.sendto(question, ("224.0.0.251", 5353))
    print(socket.inet_ntoa(asker.recv(512)[-4:]))  # the one answer ends with its address
