"""What the controller is asked to do, by whom, and to which episode."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from umi_daemon.catalog.models import Episode
from umi_daemon.control.machine import Event
from umi_daemon.control.messages import Refusal
from umi_daemon.control.selection import Target
from umi_daemon.control.starter import StartRefusedError
from umi_daemon.control.take import StartOptions, Take
from umi_daemon.model.base import Model
from umi_daemon.model.episode import Discard, DiscardReason, Limit
from umi_daemon.model.samples import Mark

BY_BUTTON = "a gripper button"
BY_DAEMON = "the daemon"


class StopOptions(Model):
    score: float | None = None
    holds_lease: Annotated[
        bool, Field(description="A leased take is discarded unless its own script stops it")
    ] = False
    vectors_lost: Annotated[
        int, Field(ge=0, description="How many the script could not deliver. Any discards the take")
    ] = 0


@dataclass(frozen=True)
class Command:
    """An event, with whatever its effect needs to know."""

    event: Event
    asker: str = BY_DAEMON  # for the log
    start: StartOptions = field(default_factory=StartOptions)
    replaces: str | None = None  # the id of the episode that a redo means
    mark: Mark | None = None
    stop: StopOptions = field(default_factory=StopOptions)
    discard: Discard | None = None
    limit: Limit | None = None

    def replaced_episode(self, target: Target | None, last: Episode | None) -> Episode | None:
        """The one that this start replaces. Refuses a start that other commands have overtaken."""
        if target is None:
            return None  # for the task gate to refuse, in its turn
        if self.start.task_id not in (None, target.task.id):
            raise StartRefusedError("task_changed", Refusal.TASK_CHANGED.value)
        if self.event is not Event.REDO:
            return None
        if last is None or self.replaces is None:
            raise StartRefusedError("no_episode", Refusal.NOTHING_TO_REDO.value)
        if last.id != self.replaces:
            raise StartRefusedError("not_last", Refusal.NOT_LAST.value.format(number=last.number))
        return last

    def discard_of(self, take: Take) -> Discard | None:
        """Why the take that this ends is no demonstration, if it is none."""
        if (discard := self.discard or take.ruin) or self.limit:
            return discard
        if lost := self.stop.vectors_lost:
            return Discard(reason=DiscardReason.VECTORS_LOST, detail=f"{lost} vectors lost")
        if take.leased and not self.stop.holds_lease:
            return Discard(reason=DiscardReason.STOPPED_BY_HAND)
        return None
