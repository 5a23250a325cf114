"""Vectors that come in parts, such as one for each arm. A whole vector is simply one part.

A part is known by its places: the indices of its values in the whole vector, in rising order. Parts
may overlap, or change during a take, so what counts for a row is a *group*: the values that always
come together. The checks at the stop and an export both decide here.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import pairwise

from umi_daemon.model.samples import MAX_VECTOR_PARTS, VectorSample

Places = tuple[int, ...]


def whole(width: int) -> Places:
    return tuple(range(width))


def in_order(sample: VectorSample) -> VectorSample:
    """So a reader that ignores places finds the true whole vector, or one of the wrong length."""
    places, values = tuple(sorted(sample.places)), sample.values
    if places == sample.places:
        return sample
    if len(values) == len(places):
        values = tuple(value for _, value in sorted(zip(sample.places, values, strict=True)))
    return replace(sample, places=places, values=values)


def is_admitted(places: Places, known: Collection[Places], width: int) -> bool:
    """Whether a stream that has the `known` parts can have this one too."""
    if places in known:
        return True
    return len(known) < MAX_VECTOR_PARTS and all(a < b for a, b in pairwise((-1, *places, width)))


def groups(parts: Iterable[Places], width: int) -> dict[Places, tuple[Places, ...]]:
    """Each group, with the parts that give it. The values that none gives are a group too."""
    givers: list[tuple[Places, ...]] = [()] * width
    for part in parts:
        for place in part:
            givers[place] += (part,)
    found: defaultdict[tuple[Places, ...], list[int]] = defaultdict(list)
    for place, each in enumerate(givers):
        found[each].append(place)
    return {tuple(places): each for each, places in found.items()}
