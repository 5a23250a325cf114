"""A take's samples as arrays in the cache, since parsing them is most of what a plan costs.

Only a child process imports this.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
from pydantic import TypeAdapter

from umi_daemon.export.align.streams import Streams, read_streams
from umi_daemon.export.cache import store
from umi_daemon.export.plan.plan import TimedMark
from umi_daemon.model.latency import recorded_latencies
from umi_daemon.model.slots import Body, Side
from umi_daemon.playback.kept import Kept
from umi_daemon.recording.parts import Places

K = TypeVar("K")

TABLES = ("cameras", "repeats_ns", "poses", "angles")
MARKS = TypeAdapter(list[TimedMark])


def streams_of(kept: Kept) -> Streams:
    """They are kept with the recorded latencies, so that they outlast an estimate."""
    return (_load(kept) or _read_and_keep(kept)).retimed(kept.source.latencies)


def _read_and_keep(kept: Kept) -> Streams:
    streams = read_streams(kept.source.path)
    arrays = {
        f"{table}/{key}": values
        for table in TABLES
        for key, values in getattr(streams, table).items()
    }
    for stream, parts in streams.vectors.items():
        arrays |= {f"{stream}/{' '.join(map(str, places))}": each for places, each in parts.items()}
    marks = np.frombuffer(MARKS.dump_json(streams.marks), np.uint8)
    with suppress(OSError):  # a full disk, or a take with no place in the cache, costs only time
        store(kept.streams_file, lambda file: np.savez(file, marks=marks, **arrays))
    return streams


def _load(kept: Kept) -> Streams | None:
    header = kept.source.header
    declared = header.settings.robot.streams if header.settings.robot else {}
    with (
        suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),
        kept.streams_file.open("rb") as file,
        np.load(file) as arrays,
    ):
        return Streams(
            header=header,
            result=kept.source.result,
            latencies=recorded_latencies(header.rig, header.settings),
            cameras=_table(arrays, "cameras", str),
            repeats_ns=_table(arrays, "repeats_ns", str),
            poses=_table(arrays, "poses", Body),
            angles=_table(arrays, "angles", Side),
            marks=MARKS.validate_json(arrays["marks"].tobytes()),
            vectors={stream: _table(arrays, stream, _places) for stream in declared},
        )
    return None


def _places(key: str) -> Places:
    return tuple(map(int, key.split()))


def _table(arrays: Mapping[str, Any], table: str, key: Callable[[str], K]) -> dict[K, Any]:
    names = (name for name in arrays if name.startswith(f"{table}/"))
    return {key(name.partition("/")[2]): arrays[name] for name in names}
