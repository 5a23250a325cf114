"""`umi collect`: runs a script until enough of its attempts are saved."""

import secrets
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, echo

from umi_daemon.cli.export_flags import OptionsFile, export_options
from umi_daemon.cli.flags import invalid_option
from umi_daemon.cli.options import DEFAULT_URL, DaemonUrl, Token
from umi_daemon.cli.paths import typed_path
from umi_daemon.cli.uploads import find_task, follow, show_training
from umi_daemon.client import Client, Job
from umi_daemon.client.connection import Connection, Json
from umi_daemon.collect.batch import Batch, BatchOptions
from umi_daemon.collect.interrupts import Reason, listening
from umi_daemon.collect.script import Script, load_script
from umi_daemon.export.plan.formats import ExportFormat
from umi_daemon.jobs.suitability import require_suited
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.settings import Trainer
from umi_daemon.model.slots import CaptureMode

if TYPE_CHECKING:
    from umi_daemon.collect.lerobot.source import Choices
    from umi_daemon.collect.replay import Replay

SLOWEST, FASTEST = 0.1, 10
INTERRUPTED_STATUS = 130
KEYS_HELP = "r: redo   q: finish   Ctrl-C: stop"

ForTrainer = Annotated[
    Trainer | None,
    Option(
        case_sensitive=False, help="Make the dataset for this trainer. By default, the full one."
    ),
]
DatasetFormat = Annotated[
    ExportFormat | None,
    Option("--format", case_sensitive=False, help="By default lerobot-v3, or the trainer's own."),
]
StateColumns = Annotated[
    list[str] | None,
    Option(metavar="KEY", help="replay: the state's column. Repeat it to join several."),
]
ActionColumns = Annotated[
    list[str] | None,
    Option(metavar="KEY", help="replay: the action's column. Repeat it to join several."),
]
LeftOut = Annotated[
    list[str] | None,
    Option(metavar="KEY", help="replay: a camera or column to do without. Can be repeated."),
]


def collect(
    script: Annotated[str, Argument(help="A Python file, or `pick-and-place` or `replay`.")],
    task: Annotated[
        str | None, Option(help="A task's name, PROJECT/TASK or id. By default, the selected one.")
    ] = None,
    episodes: Annotated[int, Option(min=1, help="How many episodes to save.")] = 1,
    retries: Annotated[int, Option(min=0, help="Further tries for each episode.")] = 20,
    time_limit: Annotated[
        float | None,
        Option(min=0.01, max=86_400, metavar="SECONDS", help="Fail an attempt that runs longer."),
    ] = None,
    speed: Annotated[
        tuple[float, float],
        Option(
            metavar="MIN MAX", help="Each attempt draws a factor between these; 2 is twice as fast."
        ),
    ] = (1, 1),
    seed: Annotated[
        int | None, Option(help="Repeat a run's random draws. Each run prints its seed.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="A failed subtask fails its attempt.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Run the script, record nothing.")] = False,
    export: Annotated[Path | None, Option(metavar="DIR", help="Then export the task here.")] = None,
    upload: Annotated[str | None, Option(metavar="NAME", help="Then upload it there.")] = None,
    trainer: ForTrainer = None,
    dataset_format: DatasetFormat = None,
    options: OptionsFile = None,
    sim: Annotated[str | None, Option(metavar="URL", help="pick-and-place: the simulator.")] = None,
    dataset: Annotated[
        Path | None, Option(metavar="DIR", help="replay: a LeRobot dataset.")
    ] = None,
    source_episode: Annotated[
        int | None, Option(min=0, help="replay: the episode's index. By default, the first.")
    ] = None,
    state_column: StateColumns = None,
    action_column: ActionColumns = None,
    leave_out: LeftOut = None,
    step: Annotated[int, Option(min=1, help="replay: play every Nth row.")] = 1,
    url: DaemonUrl = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Run a script again and again, and keep the attempts that succeed."""
    if not SLOWEST <= speed[0] <= speed[1] <= FASTEST:
        raise invalid_option(f"--speed: needs MIN, then MAX, both from {SLOWEST} to {FASTEST}")
    if dry_run and (export or upload):
        raise invalid_option("--dry-run records nothing to export or upload")
    if trainer and not (export or upload):
        raise invalid_option("--trainer needs --export or --upload")
    chosen = export_options(options, trainer=trainer, format=dataset_format)
    daemon = Connection(url, token)
    _check_destinations(daemon, export, upload)
    task_id = find_task(daemon, task) if task and not dry_run else None
    seed = secrets.randbelow(1_000_000) if seed is None else seed

    with ExitStack() as cleanup:
        client = cleanup.enter_context(Client(url, token))
        loaded: Script
        if script == "replay":
            columns = {"qpos": state_column or [], "action_qpos": action_column or []}
            choices = _choices(daemon, task_id, columns, leave_out or [])
            loaded = replay = _replay(dataset, source_episode, step, client, cleanup, choices)
            if not dry_run:
                task_id, place = replay.connect(daemon, task_id, speed[0])
                echo(f"Recording into {place}", err=True)
            if replay.notes:
                echo("\n- ".join(["Not kept as it is:", *replay.notes]), err=True)
        elif script == "pick-and-place":
            loaded = _pick_and_place(sim, cleanup)
        else:
            loaded = load_script(typed_path(script))
        task_id = None if dry_run else task_id or _selected_task(client)
        if task_id and (export or upload):
            project = daemon.get(f"/projects/{daemon.get(f'/tasks/{task_id}')['project_id']}")
            require_suited(chosen.trainer, CaptureMode(project["capture_mode"]), chosen.robot)
        asked = BatchOptions(task_id, episodes, retries, time_limit, speed, seed, strict)
        succeeded = _run(client, loaded, asked)
    if task_id and succeeded:
        _export_and_upload(daemon, task_id, chosen.model_dump(mode="json"), export, upload)


def _check_destinations(daemon: Connection, export: Path | None, upload: str | None) -> None:
    """Before the night's work, not after it."""
    if export and export.exists() and (export.is_file() or any(export.iterdir())):
        raise invalid_option(f"--export: {export} exists, and is not an empty folder")
    if upload and upload not in (known["name"] for known in daemon.items("/destinations")):
        raise invalid_option(f"--upload: there is no destination {upload!r}")


def _selected_task(client: Client) -> str:
    if (target := client.status()["target"]) is None:
        raise ConflictError("task", "no task is selected; name one with --task")
    return str(target["task"]["id"])


def _choices(
    daemon: Connection, task_id: str | None, columns: dict[str, list[str]], left_out: list[str]
) -> "Choices":
    from umi_daemon.collect.lerobot.source import Choices
    from umi_daemon.collect.replay_project import wanted_columns

    return Choices(columns, left_out, wanted_columns(daemon, task_id) if task_id else {})


def _replay(
    root: Path | None,
    episode: int | None,
    step: int,
    client: Client,
    cleanup: ExitStack,
    choices: "Choices",
) -> "Replay":
    from umi_daemon.collect.replay import Replay

    if root is None:
        raise invalid_option("replay needs --dataset DIR")
    if client.status()["recording"]:
        raise ConflictError("busy", "a take is running, and the replay's values would get into it")
    return Replay(root, episode, step, client, cleanup, choices)


def _pick_and_place(control_url: str | None, cleanup: ExitStack) -> Script:
    from umi_daemon.sim.pick_and_place import PickAndPlace
    from umi_daemon.sim.remote import Controls

    if not (control_url and control_url.strip().lower().startswith("http://")):
        raise invalid_option("pick-and-place needs --sim URL, the simulator's address")
    script = PickAndPlace(Controls(control_url.strip().rstrip("/")))
    script.release()  # which also shows that the simulator answers
    cleanup.callback(script.release)
    return script


def _run(client: Client, script: Script, options: BatchOptions) -> int:
    """Returns how many attempts succeeded."""
    from rich import console, progress

    terminal = console.Console(
        stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True
    )
    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[failed]} failed"),
        progress.TimeRemainingColumn(),
        progress.TextColumn(KEYS_HELP if sys.stdin.isatty() else ""),
        console=terminal,
        transient=True,
        disable=not terminal.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
        speed_estimate_period=3600,
    )
    line = bar.add_task("", total=options.episodes, failed=0)

    def report(text: str) -> None:
        bar.update(line, completed=batch.succeeded, failed=batch.failed)
        terminal.print(text)

    batch = Batch(client, script, options, report)
    try:
        with listening() as interrupts, bar:
            report(f"seed {options.seed}")
            batch.run(interrupts)
    finally:
        done = "saved" if options.task_id else "succeeded in a dry run"
        others = f"{batch.suspect} suspect; {batch.failed} failed"
        echo(f"{batch.succeeded} of {options.episodes} {done}, {others}")
    if interrupts.ending is Reason.QUIT:
        raise Exit(INTERRUPTED_STATUS)
    return batch.succeeded


def _export_and_upload(
    daemon: Connection, task_id: str, conversion: Json, export: Path | None, upload: str | None
) -> None:
    if export:
        job = follow(daemon, daemon.post(f"/tasks/{task_id}/exports", **conversion))
        Job(daemon, job["id"]).download(export)
        echo(f"Episodes exported: {job['episodes']}, to {export}")
    if upload:
        job = daemon.post(f"/tasks/{task_id}/uploads", destination=upload, **conversion)
        job = follow(daemon, job)
        echo(f"Episodes uploaded and verified: {job['episodes']}, in {job['locations'][0]}")
    if export or upload:
        show_training(job, export)
