"""`umi export`: episode files to a dataset, with no daemon."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from umi_daemon.cli.export_flags import Chosen, export_flags, export_options
from umi_daemon.cli.flags import invalid_option, with_groups
from umi_daemon.cli.paths import user_cache
from umi_daemon.cli.progress import progress_bar
from umi_daemon.cli.selection_flags import EVERYTHING, selection_flags
from umi_daemon.export.dataset.summary import ExportSummary, percent
from umi_daemon.export.plan.options import AUTO_ENCODER, ExportOptions
from umi_daemon.model.clock import Clock
from umi_daemon.model.collecting import few_full_collections
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.selection import Selection
from umi_daemon.model.terminal import counted

if TYPE_CHECKING:
    from umi_daemon.export.cache import Cache
    from umi_daemon.export.prepare.preparer import Preparer

CACHE_LIMIT_BYTES = 20 * 10**9
MAX_TAKES_SHOWN = 20  # those that lost the most


@with_groups(selection=selection_flags, flags=export_flags)
def export(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE...", help="Episode files or folders, here or on s3://."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The dataset's folder.")],
    *,
    selection: Selection,
    flags: Chosen,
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
    if workers and scheduler is not None:
        raise invalid_option("--workers: a cluster uses all of its workers")
    export_files(
        sources,
        out,
        export_options(**flags),
        selection,
        replace=replace,
        no_cache=no_cache,
        encoder=encoder,
        workers=workers,
        scheduler=scheduler,
    )


@few_full_collections()
def export_files(
    sources: list[Path],
    out: Path,
    options: ExportOptions,
    selection: Selection = EVERYTHING,
    *,
    replace: bool = False,
    no_cache: bool = False,
    encoder: str = AUTO_ENCODER,
    workers: int | None = None,
    scheduler: str | None = None,
) -> None:
    clock = Clock()
    began_s = clock.now_s()
    try:
        with _preparer(out, no_cache, encoder.strip().lower(), workers, scheduler) as preparer:
            summary = _export(sources, out, options, selection, preparer, replace, no_cache)
    except ConflictError as error:
        if error.code != "cannot_append":
            raise
        ways_out = (
            "repeat the options that it was made with, name another folder, or use --replace to "
            "keep only what the sources hold"
        )
        raise ConflictError(error.code, f"{error}. You can {ways_out}") from None
    if not no_cache:
        preparer.cache.trim()
    print_summary(summary, clock.now_s() - began_s)
    if summary.training_command:
        _print_training(out)


def _print_training(out: Path) -> None:
    from umi_daemon.export.dataset.training import training_in

    if training := training_in(out):
        typer.echo(f"To train a policy, run this {training.where}:\n{training.command(out)}")


def print_summary(summary: ExportSummary, took_s: float) -> None:
    for notice in summary.notices:
        typer.echo(f"note: {notice.message}", err=True)
    if arm := summary.arm:
        typer.echo(f"The joints are those of {arm.name}, placed like this:")
        for paragraph in arm.words:
            typer.echo(f"  {paragraph.message}")
    _print_use(summary)
    _print_held_out(summary)
    count, cameras = len(summary.episode_ids), len(summary.cameras)
    kept = f" ({summary.kept_episodes} there already)" if summary.kept_episodes else ""
    typer.echo(
        f"{summary.out}: {summary.format}, {counted(count, 'episode')}{kept}, "
        f"{summary.frames} rows ({summary.invalid_frames} not valid), "
        f"{counted(cameras, 'camera')}, "
        f"{summary.size_bytes / 1e6:.1f} MB, in {took_s:.1f} s"
    )


def _print_use(summary: ExportSummary) -> None:
    partial = sorted((take for take in summary.takes if not take.whole), key=lambda t: t.share)
    for take in partial[:MAX_TAKES_SHOWN]:
        episodes = counted(take.episodes, "episode")
        typer.echo(f"{take.label}: {_used(take.used_s, take.duration_s)}, as {episodes}")
    if partial and summary.takes[1:]:
        used_s = sum(take.used_s for take in summary.takes)
        duration_s = sum(take.duration_s for take in summary.takes)
        takes = f"All {len(summary.takes)} takes, {len(summary.takes) - len(partial)} of them whole"
        typer.echo(f"{takes}: {_used(used_s, duration_s)}")


def _print_held_out(summary: ExportSummary) -> None:
    if summary.held_out_takes:
        last = len(summary.episode_ids) - 1
        first = last + 1 - summary.held_out_episodes
        which = f"episodes {first} to {last}" if first < last else f"episode {last}"
        takes = counted(len(set(summary.episode_ids)), "take")
        typer.echo(f"Held out for validation: {summary.held_out_takes} of {takes} ({which})")


def _used(used_s: float, duration_s: float) -> str:
    return f"{used_s:.1f} of {duration_s:.1f} s used ({percent(used_s / duration_s)})"


def _export(
    sources: list[Path],
    out: Path,
    options: ExportOptions,
    selection: Selection,
    preparer: "Preparer",
    replace: bool,
    no_cache: bool,
) -> ExportSummary:
    from umi_daemon.export.dataset.manifest import estimates_in, takes_in
    from umi_daemon.export.dataset.robot_file import placement_in
    from umi_daemon.export.dataset.write import write_dataset
    from umi_daemon.export.latency.estimates import LatencyFinder
    from umi_daemon.export.planning.planner import plan_export
    from umi_daemon.export.sources import archived_in, deleted_in, find_episode_files

    files, chosen = find_episode_files(sources), None
    archived = archived_in(sources, files)
    if archived or selection != EVERYTHING:
        from umi_daemon.cli.choosing import choose_for_export

        files, chosen = choose_for_export(sources, selection, set() if replace else takes_in(out))
    latencies = LatencyFinder(None if no_cache else preparer.cache.folder)
    latencies = latencies.knowing([] if replace else estimates_in(out))
    with progress_bar() as progress:
        plan = plan_export(
            files,
            options,
            latencies,
            progress,
            held=archived,
            deleted=deleted_in(sources),
            chooses=lambda source: chosen is None or source.header.id in chosen,
            placement=None if replace else placement_in(out, options),
        )
        # With no cache left afterwards, a link is as good as a copy.
        return write_dataset(plan, out, preparer, progress, replace=replace, hard_links=no_cache)[0]


@contextmanager
def _preparer(
    out: Path, no_cache: bool, encoder: str, count: int | None, scheduler: str | None
) -> Iterator["Preparer"]:
    if scheduler is not None:
        from umi_daemon.export.prepare.cluster import cluster_preparer

        cache = _cache(out, no_cache)
        with cluster_preparer(scheduler.strip(), cache, encoder, Clock()) as preparer:
            yield preparer
        return

    from umi_daemon.export.prepare.workers import transcoding_workers

    # Before NumPy is imported, whose threads would otherwise spin on the workers' cores.
    with transcoding_workers(count) as workers:
        workers.warm_up()  # beside the imports that follow

        from umi_daemon.export.prepare.preparer import Preparer

        yield Preparer(_cache(out, no_cache), workers, encoder)


def _cache(out: Path, no_cache: bool) -> "Cache":
    from umi_daemon.export.cache import Cache
    from umi_daemon.export.dataset.staging import work_folder

    return Cache((work_folder(out) if no_cache else user_cache()) / "prepared", CACHE_LIMIT_BYTES)
