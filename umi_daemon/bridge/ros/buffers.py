"""Makes room for pictures in Fast DDS, the default middleware of ROS 2.

On one machine it sends through 512 kB of the publisher's shared memory, which a single raw picture
overruns. A subscriber cannot enlarge that. It can ask for UDP instead, into a buffer of its own.
Even a small one does better, as a publisher's pictures then no longer overwrite its joints.
"""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

WANTED_BYTES = 64 * 2**20
ENOUGH_BYTES = 4 * 2**20  # three raw 640x480 pictures at once
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
OWN_SETTINGS = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")

LOOPBACK_ONLY = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
# ROS may add shared memory to these transports, so the last list offers publishers UDP alone.
PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy</transport_id>
      <type>UDPv4</type>
      <receiveBufferSize>{size}</receiveBufferSize>
      {interfaces}
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="umi_bridge" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>roomy</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
    </rtps>
  </participant>
</profiles>
"""


@contextmanager
def room_for_pictures(middleware: str) -> Iterator[bool]:
    """For the node that is made inside. Says whether there is room. A user's own settings stay."""
    if "fastrtps" not in middleware or any(map(os.getenv, OWN_SETTINGS)):
        yield False
        return
    size = largest_buffer()
    interfaces = LOOPBACK_ONLY if os.environ.get("ROS_LOCALHOST_ONLY") == "1" else ""
    with TemporaryDirectory() as folder:
        path = Path(folder, "profile.xml")
        path.write_text(PROFILE.format(size=size, interfaces=interfaces))
        os.environ.update(dict.fromkeys(PROFILE_VARIABLES, str(path)))
        try:
            yield size >= ENOUGH_BYTES
        finally:
            for variable in PROFILE_VARIABLES:
                del os.environ[variable]


def largest_buffer() -> int:
    """Linux grants up to `net.core.rmem_max`, and reports twice what it granted."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, WANTED_BYTES)
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // 2
