"""Which takes a project's placement is proposed from, and when it stops moving.

It follows the first five sound takes. The sixth fixes it, and not the fifth, which may yet be
deleted or redone. From then on only a person moves it, since the arms may be bolted down.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from umi_daemon.catalog.arms import SoundTake
from umi_daemon.catalog.project_arm import ProjectArm, given_placement

FIRST_TAKES = 5
MAX_TAKES = 40  # of a project that has more than the first
MAX_SECONDS = 1800  # of those in all, as each is held in memory


@dataclass(frozen=True)
class Proposal:
    arm: ProjectArm  # as it is to be, but for the placement that its takes will give
    takes: Sequence[str] = ()  # their ids; none if nothing is to be searched


def next_proposal(arm: ProjectArm, sound: Sequence[SoundTake]) -> Proposal | None:
    """`sound` are the project's, oldest first. None if the placement is as it should be."""
    if arm.fixed:
        return None
    first, fixed = sound[:FIRST_TAKES], len(sound) > FIRST_TAKES
    sources = {take.id: take.trim for take in first if take.local or take.id in arm.placed_from}
    improvable = arm.rough and all(take.local for take in first)
    if sources and sources == arm.placed_from and not improvable:
        return Proposal(arm.model_copy(update={"fixed": True})) if fixed else None
    if chosen := _spread([take for take in sound if take.local], fixed):
        placed_from = {take.id: take.trim for take in chosen}
        now = arm.model_copy(update={"placed_from": placed_from, "fixed": fixed, "rough": False})
        return Proposal(now, [*placed_from])
    if arm.placed_from:
        bare: dict[str, object] = {"placed_from": {}, "placement": given_placement(arm.options)}
        return Proposal(arm.model_copy(update=bare))
    return None


def _spread(takes: Sequence[SoundTake], of_many: bool) -> Sequence[SoundTake]:
    """Evenly over the project's life, and so over its tasks and operators."""
    if not (takes and of_many):
        return takes
    mean_s = sum(take.duration_s for take in takes) / len(takes)
    count = min(len(takes), MAX_TAKES, max(int(MAX_SECONDS / max(mean_s, 1)), FIRST_TAKES))
    return [takes[index * len(takes) // count] for index in range(count)]
