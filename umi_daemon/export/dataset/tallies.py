"""What is known of each group of episodes, so that adding one reads only the last group's rows.

A tally depends on its group's rows and places alone, and is kept in the cache under a key of those
and of the program. So one that is lost or damaged costs only time, and a dataset that grew equals a
fresh export.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.packing import digest_of, packed, unpacked
from umi_daemon.export.memo import program_digest

GROUP_EPISODES = 100
GROUP_ROWS = 100_000  # the episode that reaches this ends its group, which bounds the memory

Tally = dict[str, NDArray[Any]]


class Measure(NamedTuple):
    name: str  # with all that it depends on, but for the episodes and the dataset's layout
    of_group: Callable[[range], Tally]  # from the indices of its episodes
    merged: Callable[[Sequence[NDArray[Any]]], NDArray[Any]]  # what several have under one key


class Group(NamedTuple):
    indices: range
    key: str


def grouped(episodes: Iterable[tuple[int, str]]) -> Iterator[Group]:
    """From the length and the key of each. No group depends on a later episode."""
    first, rows, keys = 0, 0, list[str]()
    for index, (length, key) in enumerate(episodes):
        if len(keys) == GROUP_EPISODES or rows >= GROUP_ROWS:
            yield Group(range(first, index), "".join(keys))
            first, rows, keys = index, 0, []
        rows += length
        keys.append(key)
    yield Group(range(first, first + len(keys)), "".join(keys))


class Tallies:
    """Those of one dataset, in a folder of the cache that is dropped as an episode's is."""

    def __init__(self, cache: Cache, dataset: Path) -> None:
        self._cache, self._folder = cache, f"tallies-{digest_of(bytes(dataset))}"
        self._wanted: set[str] = set()

    def total(self, measure: Measure, groups: Sequence[Group], layout: str) -> Tally:
        """The last group still grows. All the others are merged once, and kept as one too."""
        *full, last = groups
        if not full:
            return measure.of_group(last.indices)
        basis = ascii((program_digest(), measure.name, layout))
        names = [digest_of((basis + group.key).encode()) for group in full]
        self._wanted.update(names)

        def of_full() -> Tally:
            makers = (partial(measure.of_group, group.indices) for group in full)
            return _merged(measure, list(map(self._kept, names, makers)))

        earlier = self._kept(digest_of("".join(names).encode()), of_full)
        return _merged(measure, [earlier, measure.of_group(last.indices)])

    def drop_unwanted(self) -> None:
        with suppress(OSError):
            for file in (self._cache.folder / self._folder).iterdir():
                if file.name not in self._wanted:
                    file.unlink()

    def _kept(self, name: str, make: Callable[[], Tally]) -> Tally:
        self._wanted.add(name)
        with suppress(OSError):
            stored = (self._cache.episode_folder(self._folder) / name).read_bytes()
            digest, _, content = stored.partition(b"\n")
            if digest == digest_of(content).encode():
                keys, *arrays = unpacked(content)
                return dict(zip(keys.tolist(), arrays, strict=True))
        tally = make()
        content = packed([np.array(list(tally), str), *tally.values()])
        with suppress(OSError):  # a full disk costs only time
            path = self._cache.episode_folder(self._folder) / name
            path.write_bytes(digest_of(content).encode() + b"\n" + content)
        return tally


def _merged(measure: Measure, tallies: list[Tally]) -> Tally:
    keys = dict.fromkeys(key for tally in tallies for key in tally)
    return {key: measure.merged([each[key] for each in tallies if key in each]) for key in keys}
