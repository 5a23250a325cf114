"""A take's edits, each kept in its sidecar with the values that it replaced."""

from collections.abc import Mapping
from typing import get_args

from pydantic import ValidationError

from umi_daemon.catalog.folder import StoredTake
from umi_daemon.model.edits import Edit, Editable, Spot
from umi_daemon.model.episode import Sidecar, sidecar_path
from umi_daemon.model.errors import ConflictError, describe_invalid, invalid_file
from umi_daemon.model.text import Text

MAX_EDITS = 20  # every edit reads and writes them all
# The second of each pair means something only with the first, so they are undone together.
PART_OF = {"note": "review", "subtask_names": "marks"}


class StandsError(ConflictError):
    """For an edit that can never be undone. `field` is the part of it that stands."""

    def __init__(self, code: str, message: str, field: Editable) -> None:
        super().__init__(code, message)
        self.field = field


def remembering(
    sidecar: Sidecar, updates: Mapping[str, object], edit_id: str, came_from: Spot | None = None
) -> Sidecar:
    """An edit that changes nothing is no step to undo."""
    changed = {key for key, value in updates.items() if getattr(sidecar, key) != value}
    if not changed:
        return sidecar
    before = sidecar.model_dump(mode="json", include=changed)
    history = [*sidecar.history, Edit(id=edit_id, before=before, came_from=came_from)]
    return _following(sidecar, sidecar.model_copy(update=updates), history[-MAX_EDITS:])


def step_to_undo(take: StoredTake, edit_id: str | None = None) -> Edit | None:
    """The last edit, or the one that is named. None if that one left no trace on this take."""
    history, number = take.sidecar.history, take.place.number
    if edit_id is None:
        if not history:
            message = Text("Episode {number} has no edit to undo", number=number)
            raise ConflictError("nothing_to_undo", message)
        return history[-1]
    later: set[str] = set()
    for step in reversed(history):
        fields = {PART_OF.get(key, key) for key in step.before}
        if step.id == edit_id and later.isdisjoint(fields):
            return step
        if step.id == edit_id:
            break
        later |= fields
    else:
        if len(history) < MAX_EDITS:
            return None
    message = Text("Episode {number} was edited again since. Undo its later edits first.")
    raise ConflictError("edited_since", message.format(number=number))


def undone(take: StoredTake, step: Edit) -> Sidecar:
    sidecar = take.sidecar
    if "rescued" in step.before and (sidecar.copies or not take.local):
        message = Text(
            "Episode {number} was uploaded or archived, so its rescue stands. To leave it out, "
            "fail it or delete it."
        )
        raise StandsError("rescue_stands", message.format(number=take.place.number), "rescued")
    try:
        earlier = Sidecar.model_validate({"episode_id": sidecar.episode_id, **step.before})
    except ValidationError as error:
        raise invalid_file(sidecar_path(take.file), f"history: {describe_invalid(error)}") from None
    values = {key: getattr(earlier, key) for key in get_args(Editable) if key in step.before}
    history = [other for other in sidecar.history if other is not step]
    return _following(sidecar, sidecar.model_copy(update=values), history)


def past_last_step(sidecar: Sidecar, error: StandsError) -> tuple[Sidecar, ConflictError]:
    """Forgets what stands, so that it blocks no earlier edit, and gives the refusal that says so.

    It undoes nothing yet: whoever asked did not mean the edit before, and there is no redo.
    """
    history = [*sidecar.history[:-1], *without(sidecar.history[-1], error.field)]
    again = Text("{refusal} Undo again to take back its other edits.", refusal=error.message)
    refusal = ConflictError(error.code, again) if history else error
    return sidecar.model_copy(update={"history": history}), refusal


def without(step: Edit, field: Editable) -> list[Edit]:
    """The rest of the step, if it has any. Undoing that moves no file."""
    rest = {key: value for key, value in step.before.items() if key != field}
    return [step.model_copy(update={"before": rest, "came_from": None})] if rest else []


def _following(was: Sidecar, now: Sidecar, history: list[Edit]) -> Sidecar:
    """Drops what was known of the take only as it was."""
    updates: dict[str, object] = {"history": history}
    if was.trim != now.trim:
        updates["used_s"] = None
        now = now.with_verdict()
    if was.moved != now.moved:  # copies lie under the task's name and the take's number
        updates["copies"] = []
    return now.model_copy(update=updates)
