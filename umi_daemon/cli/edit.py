"""`umi edit`: trims, marks, tags, reviews and moves, on a daemon, a data folder or copied files."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from typer import Exit, Option, Typer, echo

from umi_daemon.catalog.bulk import BulkEdited, BulkOutcome
from umi_daemon.catalog.editing import new_edit_id
from umi_daemon.catalog.models import EpisodeChange
from umi_daemon.cli.editors import Editor
from umi_daemon.cli.flags import invalid_option, validated, with_groups
from umi_daemon.cli.holdings import Take, TakeName, printable_list
from umi_daemon.cli.marks import MarkEdit, mark_flags, shown_marks
from umi_daemon.cli.targets import Targets, target_flags
from umi_daemon.model.edits import SubtaskMark
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.model.terminal import counted, printable

MAX_REFUSALS_SHOWN = 20

Fields = dict[str, object]

edit = Typer(
    help="Edit takes on a daemon, in a data folder, or as copied files. No recording changes.",
    no_args_is_help=True,
)


def _command(**groups: Callable[..., object]) -> Callable[[Callable[..., None]], Any]:
    return lambda command: edit.command()(with_groups(targets=target_flags, **groups)(command))


@_command()
def trim(
    *,
    start: Annotated[
        float | None, Option(metavar="SECONDS", min=0, help="Keep from here, as playback counts.")
    ] = None,
    end: Annotated[float | None, Option(metavar="SECONDS", help="Keep up to here.")] = None,
    clear: Annotated[bool, Option("--clear", help="Keep the whole take again.")] = False,
    targets: Targets,
) -> None:
    """Cut the start or the end off takes. An end that is not given stays where it is."""
    _require_either("--start or --end", start is not None or end is not None, clear)

    def trimmed(take: Take) -> Fields:
        was = take.episode.trim
        start_s, end_s = (was.start_s, was.end_s) if was else (0, take.episode.duration_s)
        start_s, end_s = start_s if start is None else start, end_s if end is None else end
        if end_s <= start_s:
            raise invalid_option(f"nothing lies between {start_s:g} s and {end_s:.2f} s")
        return {"trim": {"start_s": start_s, "end_s": end_s}}

    _change(targets, "Trimmed", {"trim": None} if clear else trimmed)


@_command(wanted=mark_flags)
def marks(*, wanted: MarkEdit, targets: Targets) -> None:
    """Show, add, move, name or remove subtask marks. A mark ends the subtask of its number."""

    def in_force(take: Take) -> list[SubtaskMark]:
        edited = take.episode.marks
        return targets.editor_of(take).recorded_marks(take) if edited is None else edited

    if wanted.changes:
        _change(targets, "Marked", lambda take: wanted.applied(take, partial(in_force, take)))
        return
    with targets:
        for take in targets.takes():
            echo("\n".join(map(printable, shown_marks(take, in_force(take)))))


@_command()
def tag(
    *,
    add: Annotated[list[str] | None, Option(metavar="TAG", help="Give them this tag.")] = None,
    remove: Annotated[list[str] | None, Option(metavar="TAG", help="Take this tag off.")] = None,
    clear: Annotated[bool, Option("--clear", help="Take all their tags off.")] = False,
    targets: Targets,
) -> None:
    """Add tags to takes, or take them off. --tag only selects takes."""
    _require_either("--add or --remove", bool(add or remove), clear)
    changes: Fields = {"add_tags": _tags(add), "remove_tags": _tags(remove)}
    _change(targets, "Tagged", {"tags": []} if clear else changes)


@_command()
def review(
    *,
    passed: Annotated[bool, Option("--pass", help="Pass them.")] = False,
    failed: Annotated[bool, Option("--fail", help="Fail them, which exports leave out.")] = False,
    clear: Annotated[bool, Option("--clear", help="Take their verdict off.")] = False,
    note: Annotated[str | None, Option(help="In place of the note that they have.")] = None,
    targets: Targets,
) -> None:
    """Pass or fail takes. --verdict only selects takes."""
    verdicts = [v for v, given in (("pass", passed), ("fail", failed), (None, clear)) if given]
    if verdicts[1:] or not (verdicts or note is not None):
        raise invalid_option("give one of --pass, --fail and --clear, or a --note")
    fields: Fields = {"verdict": verdicts[0]} if verdicts else {}
    _change(targets, "Reviewed", fields if note is None else fields | {"note": note})


@_command()
def score(
    *,
    to: Annotated[float | None, Option(metavar="NUMBER", help="The score.")] = None,
    clear: Annotated[bool, Option("--clear", help="Go back to the recorded score.")] = False,
    targets: Targets,
) -> None:
    """Score takes."""
    _require_either("--to", to is not None, clear)
    _change(targets, "Scored", {"score": to})


@_command()
def instruction(
    *,
    to: Annotated[str | None, Option(metavar="TEXT", help="What the takes show.")] = None,
    clear: Annotated[bool, Option("--clear", help="Go back to their task's instruction.")] = False,
    targets: Targets,
) -> None:
    """Correct the instruction of takes."""
    _require_either("--to", to is not None, clear)
    _change(targets, "Corrected", {"instruction": to})


@_command()
def move(
    *,
    to: Annotated[str, Option(metavar="TASK", help="A task's name, PROJECT/TASK or id.")],
    targets: Targets,
) -> None:
    """Move takes to another task, where they get its instruction and its next numbers."""
    with targets:
        takes = _takes(targets)
        task = targets.destination(to, takes)
        there = ConflictError("same_task", "it is in that task already")
        refusals = {take.id: there for take in takes if take.task.id == task.id}
        moving = [take for take in takes if take.id not in refusals]
        outcomes = _apply(targets, moving, EpisodeChange(task_id=task.id), new_edit_id())
        outcomes.append(BulkOutcome.of(refusals, {}))
    _report("Moved", takes, outcomes, f" to {task}", _how_to_undo(targets, outcomes))


@_command()
def delete(*, targets: Targets) -> None:
    """Move takes to the trash. Copied files stay, and are listed as deleted."""
    with targets:
        takes = _takes(targets)
        outcomes = targets.each_group(takes, lambda editor, some: editor.delete(some))
    _report("Deleted", takes, outcomes, advice=f"See `umi edit restore{targets.where}`.")


@_command()
def restore(*, targets: Targets) -> None:
    """Put deleted takes back. With none named or selected, it lists them."""
    with targets:
        takes = targets.deleted_takes()
        if not takes:
            echo("There is no deleted take to put back.")
            return
        if targets.dry_run or targets.is_vague:
            _show(takes)
            echo(
                "Nothing was put back. Name the takes, select their task, or give --all.", err=True
            )
            return
        outcomes = [
            editor.restore([take.item_id for take in takes if take.editor is editor])
            for editor in dict.fromkeys(take.editor for take in takes)
        ]
    _report("Put back", takes, outcomes, ids=[take.item_id for take in takes])


@_command()
def undo(
    *,
    edit_id: Annotated[
        str | None,
        Option("--edit", metavar="ID", help="Undo this edit, in whichever takes it changed."),
    ] = None,
    targets: Targets,
) -> None:
    """Take back the last edit of takes. Repeat it to go further back."""
    if edit_id is not None and not (edit_id := edit_id.strip().lower()).isalnum():
        raise invalid_option("--edit: give the id that the edit printed")
    with targets:
        takes = _takes(targets, vague_is_all=bool(edit_id))
        if edit_id or not targets.named.names_takes:
            takes = [take for take in takes if take.episode.can_undo]
        outcomes = targets.each_group(takes, lambda editor, some: editor.undo(some, edit_id))
    if not any(outcome.done or outcome.refused for outcome in outcomes):
        what = f"the edit {edit_id}" if edit_id else "an edit"
        raise UmiError("nothing_to_undo", f"none of these takes has {what} to undo")
    _report("Undid an edit of", takes, outcomes)


def _tags(typed: list[str] | None) -> list[str]:
    """As in the console, a comma separates two."""
    return [tag for each in typed or [] for tag in each.strip(", ").split(",")]


def _require_either(flags: str, given: bool, clear: bool) -> None:
    if given == clear:
        raise invalid_option(f"give either {flags}, or else --clear")


def _takes(targets: Targets, vague_is_all: bool = False) -> list[Take]:
    takes = targets.takes(vague_is_all=vague_is_all)
    if targets.dry_run:
        _show(takes)
        raise Exit
    return takes


def _show(takes: Sequence[TakeName]) -> None:
    echo("\n".join(f"{printable(str(take))}\t{take.id}" for take in takes))


def _change(targets: Targets, verb: str, fields: Fields | Callable[[Take], Fields]) -> None:
    """`fields` may depend on the take, which is then refused if they make no sense for it."""
    same = None if callable(fields) else validated(EpisodeChange, **fields)
    with targets:
        takes = _takes(targets)
        groups: dict[str, tuple[EpisodeChange, list[Take]]] = {}
        refusals: dict[str, object] = {}
        for take in takes:
            try:
                change = validated(EpisodeChange, **fields(take)) if callable(fields) else same
            except UmiError as error:
                refusals[take.id] = error
                continue
            assert change
            groups.setdefault(repr(change), (change, []))[1].append(take)
        edit_id, outcomes = new_edit_id(), [BulkOutcome.of(refusals, {})]
        for change, some in groups.values():
            outcomes += _apply(targets, some, change, edit_id)
    _report(verb, takes, outcomes, advice=_how_to_undo(targets, outcomes))


def _apply(
    targets: Targets, takes: Sequence[Take], change: EpisodeChange, edit_id: str
) -> list[BulkOutcome]:
    def act(editor: Editor, some: list[Take]) -> BulkOutcome:
        return editor.change(some, change, edit_id)

    return targets.each_group(takes, act)


def _how_to_undo(targets: Targets, outcomes: Sequence[BulkOutcome]) -> str:
    edit_ids = {each.edit_id for each in outcomes if isinstance(each, BulkEdited) and each.done}
    if len(edit_ids) != 1:  # a daemon gives each different change an id of its own
        return "To take it back, name these takes to `umi edit undo`."
    return f"`umi edit undo{targets.where} --edit {edit_ids.pop()}` takes it back."


def _report(
    verb: str,
    takes: Sequence[TakeName],
    outcomes: Sequence[BulkOutcome],
    where: str = "",
    advice: str = "",
    ids: Sequence[str] = (),
) -> None:
    """Ends with status 1 if any take refused. Give `ids` if the outcomes have others."""
    names = dict(zip(ids or [take.id for take in takes], map(str, takes), strict=True))
    total = BulkOutcome.total(outcomes)
    if done := [names[id] for id in total.done]:
        said = f"{verb} {counted(len(done), 'take')}{where}: {printable_list(done)}. {advice}"
        echo(printable(said.strip()))
    for refused in total.refused[:MAX_REFUSALS_SHOWN]:
        echo(printable(f"umi: {names[refused.id]} is unchanged: {refused.message}"), err=True)
    if more := total.refused[MAX_REFUSALS_SHOWN:]:
        echo(f"umi: and {len(more)} more are unchanged", err=True)
    if total.refused:
        raise Exit(1)
