"""`umi export`: episode files to a dataset, with no daemon."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from pydantic import ValidationError

from umi_daemon.cli.progress import progress_bar
from umi_daemon.export.dataset.outcome import ExportSummary, percent
from umi_daemon.export.plan.options import (
    ANY_SENSOR,
    AUTO_ENCODER,
    Codec,
    ExportFormat,
    ExportOptions,
    Segments,
    TcpFrame,
)
from umi_daemon.model.base import Model
from umi_daemon.model.calibration import Fisheye, TactileRecipe
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError, InvalidInputError, describe_invalid
from umi_daemon.model.files import read_json
from umi_daemon.model.settings import ActionSource

if TYPE_CHECKING:
    from umi_daemon.export.prepare.preparer import Preparer

CACHE_LIMIT_BYTES = 20 * 10**9
MAX_TAKES_SHOWN = 20  # those that lost the most

M = TypeVar("M", bound=Model)


def export(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE...", help="Episode files or folders, here or on s3://."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The dataset's folder.")],
    dataset_format: Annotated[
        ExportFormat, typer.Option("--format", case_sensitive=False)
    ] = ExportFormat.LEROBOT_V3,
    codec: Annotated[Codec, typer.Option(case_sensitive=False)] = Codec.H264,
    tcp_frame: Annotated[
        TcpFrame, typer.Option(case_sensitive=False, help="The axes of the left TCP.")
    ] = TcpFrame.SAME_AXES,
    action_source: Annotated[
        ActionSource | None,
        typer.Option(case_sensitive=False, help="A robot's actions. By default, the project's."),
    ] = None,
    recipe: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[SENSOR=]PATH",
            help="For tactile sensors recorded without a recipe: one file for all, a file for "
            "one serial or slot, or a folder of SERIAL.json files.",
        ),
    ] = None,
    raw_tactile: Annotated[
        bool, typer.Option("--raw-tactile", help="Export every tactile camera unrectified.")
    ] = False,
    lens: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[CAMERA=]PATH",
            help="For wrist cameras recorded without their own lens calibration: files as for "
            "--recipe, with fx, fy, cx, cy and k.",
        ),
    ] = None,
    reference_lens: Annotated[
        bool,
        typer.Option("--reference-lens", help="Undistort those with the maker's typical lens."),
    ] = False,
    raw_wrist: Annotated[
        bool, typer.Option("--raw-wrist", help="Export the wrist cameras without undistortion.")
    ] = False,
    without_camera: Annotated[
        list[str] | None, typer.Option(metavar="SLOT", help="Leave this camera out.")
    ] = None,
    trim_idle: Annotated[
        bool, typer.Option("--trim-idle", help="Cut the stillness at each episode's start and end.")
    ] = False,
    segments: Annotated[
        Segments,
        typer.Option(
            case_sensitive=False,
            help="Add each subtask as a short episode. If one failed, strict drops the long "
            "episode too, and loosen only that part.",
        ),
    ] = Segments.OFF,
    join_videos: Annotated[
        bool, typer.Option("--join-videos", help="One video for each camera, for streaming.")
    ] = False,
    skip_suspect: Annotated[
        bool, typer.Option("--skip-suspect", help="Leave out episodes that have a quality flag.")
    ] = False,
    include_failed: Annotated[
        bool, typer.Option("--include-failed", help="Keep episodes that failed their review.")
    ] = False,
    skip_blocked: Annotated[
        bool, typer.Option("--skip-blocked", help="Leave out damaged or blocked episodes.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Start afresh, and do not add to an earlier export.")
    ] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Prepare afresh, and keep nothing.")
    ] = False,
    encoder: Annotated[
        str, typer.Option(help="An encoder's name, such as libx264.")
    ] = AUTO_ENCODER,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="By default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Transcode on this Dask cluster.")
    ] = None,
) -> None:
    """Turn episode files into one dataset, or add the new ones to an earlier export."""
    try:
        options = ExportOptions(
            format=dataset_format,
            codec=codec,
            tcp_frame=tcp_frame,
            action_source=action_source,
            recipes=_read_supplied(recipe or [], TactileRecipe),
            raw_tactile=raw_tactile,
            lenses=_read_supplied(lens or [], Fisheye),
            reference_lens=reference_lens,
            raw_wrist=raw_wrist,
            without_cameras=[slot for slots in without_camera or [] for slot in slots.split(",")],
            trim_idle=trim_idle,
            segments=segments,
            join_videos=join_videos,
            skip_suspect=skip_suspect,
            include_failed=include_failed,
            skip_blocked=skip_blocked,
        )
    except ValidationError as error:
        raise InvalidInputError("invalid_option", describe_invalid(error)) from None
    if workers and scheduler is not None:
        raise InvalidInputError("invalid_option", "--workers: a cluster uses all of its workers")
    began_s = time.monotonic()
    crew = partial(_preparer, encoder=encoder.strip().lower(), count=workers, scheduler=scheduler)
    try:
        summary = _run(sources, out, options, replace, no_cache, crew)
    except ConflictError as error:
        if error.code != "cannot_append":
            raise
        ways_out = "name another folder, or use --replace to keep only what the sources hold"
        raise ConflictError(error.code, f"{error}. You can {ways_out}") from None
    print_summary(summary, time.monotonic() - began_s)


def print_summary(summary: ExportSummary, took_s: float) -> None:
    for notice in summary.notices:
        typer.echo(f"note: {notice.message}", err=True)
    _print_use(summary)
    count = len(summary.episode_ids)
    kept = f" ({summary.kept_episodes} there already)" if summary.kept_episodes else ""
    typer.echo(
        f"{summary.out}: {summary.format}, {count} episode{'s' * (count != 1)}{kept}, "
        f"{summary.frames} rows ({summary.invalid_frames} not valid), "
        f"{len(summary.cameras)} cameras, {summary.size_bytes / 1e6:.1f} MB, in {took_s:.1f} s"
    )


def _print_use(summary: ExportSummary) -> None:
    partial = sorted((take for take in summary.takes if not take.whole), key=lambda t: t.share)
    for take in partial[:MAX_TAKES_SHOWN]:
        episodes = f"{take.episodes} episode{'s' * (take.episodes != 1)}"
        typer.echo(f"{take.label}: {_used(take.used_s, take.duration_s)}, as {episodes}")
    if partial and summary.takes[1:]:
        used_s = sum(take.used_s for take in summary.takes)
        duration_s = sum(take.duration_s for take in summary.takes)
        takes = f"All {len(summary.takes)} takes, {len(summary.takes) - len(partial)} of them whole"
        typer.echo(f"{takes}: {_used(used_s, duration_s)}")


def _used(used_s: float, duration_s: float) -> str:
    return f"{used_s:.1f} of {duration_s:.1f} s used ({percent(used_s / duration_s)})"


def _run(
    sources: list[Path],
    out: Path,
    options: ExportOptions,
    replace: bool,
    no_cache: bool,
    crew: Callable[[Path], AbstractContextManager["Preparer"]],
) -> ExportSummary:
    from umi_daemon.export.dataset.staging import workshop
    from umi_daemon.export.prepare.cache import trim

    cache = workshop(out) / "prepared" if no_cache else _user_cache()
    with crew(cache) as preparer:
        from umi_daemon.export.dataset.write import export_dataset
        from umi_daemon.export.latency.estimates import LatencyFinder
        from umi_daemon.export.plan.sources import count_archived, deleted_in, find_episode_files

        files = find_episode_files(sources)
        if count := count_archived(sources, files):
            typer.echo(f"note: archived episodes have no file to export: {count}", err=True)
        if no_cache:
            preparer.latencies = LatencyFinder()  # which stores nothing
        with progress_bar() as progress:
            # With no cache left afterwards, a link is as good as a copy.
            summary = export_dataset(
                files,
                out,
                options,
                preparer,
                progress,
                hard_links=no_cache,
                replace=replace,
                deleted=deleted_in(sources),
            )
    if not no_cache:
        trim(cache, CACHE_LIMIT_BYTES)
    return summary


@contextmanager
def _preparer(
    cache: Path, encoder: str, count: int | None, scheduler: str | None
) -> Iterator["Preparer"]:
    if scheduler is not None:
        from umi_daemon.export.prepare.cluster import cluster_preparer

        with cluster_preparer(scheduler.strip(), cache, encoder, Clock()) as preparer:
            yield preparer
        return

    from umi_daemon.export.prepare.workers import transcoding_workers

    with transcoding_workers(count) as workers:
        workers.warm_up()  # beside the imports that follow

        from umi_daemon.export.prepare.preparer import Preparer

        yield Preparer(cache, workers, encoder)


def _user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "umi-daemon/prepared"


def _read_supplied(arguments: list[str], model: type[M]) -> dict[str, M]:
    files: dict[str, Path] = {}
    for argument in arguments:
        path = Path(argument)
        if path.is_dir():
            files |= {file.stem: file for file in path.glob("[!.]*.[jJ][sS][oO][nN]")}
        elif path.exists() or "=" not in argument:
            files[ANY_SENSOR] = path
        else:
            sensor, name = argument.split("=", 1)
            files[sensor] = Path(name.strip()).expanduser()
    return {sensor: read_json(file, model) for sensor, file in files.items()}
