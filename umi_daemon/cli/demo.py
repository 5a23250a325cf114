"""`umi demo`: the whole product, on the simulated rig."""

import shlex
import shutil
import signal
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option, echo

from umi_daemon.cli.export import export_files
from umi_daemon.cli.flags import invalid_option
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.kinematics.built_in import BUILT_IN, built_in
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.model.settings import Trainer
from umi_daemon.sim.demo import PROJECT, TASK, Demo, running_demo

KEPT = ("projects", "catalog.sqlite3*")  # of the data folder. The rest is caches and logs


def demo(
    footage: Annotated[
        Path | None,
        Option(metavar="DATASET", help="Show this LeRobot dataset's videos on the cameras."),
    ] = None,
    episodes: Annotated[
        int | None, Option(min=1, max=1000, help="Record this many takes unattended, and exit.")
    ] = None,
    seconds: Annotated[float, Option(min=1, max=1000, help="The length of each take.")] = 10,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Export those takes here, and keep them beside it.")
    ] = None,
    trainer: Annotated[
        Trainer | None,
        Option(case_sensitive=False, help="The project's trainer, and the one to export for."),
    ] = None,
    robot: Annotated[
        str | None,
        Option(metavar="NAME", help="The target arm, also to export for: ur5e, fr3 or piper."),
    ] = None,
) -> None:
    """Run the simulator and the daemon together. Only with --export are the recordings kept."""
    if robot is not None and not built_in(robot):
        raise invalid_option(f"--robot: the demo takes one of {', '.join(BUILT_IN)}")
    if export:
        if not episodes:
            raise invalid_option("--export needs --episodes")
        _require_own(export.resolve())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with TemporaryDirectory(prefix="umi-demo-") as name:
        folder = Path(name)
        with running_demo(folder, *(["--footage", str(footage)] if footage else [])) as running:
            running.choose_task(trainer=trainer, arm=robot)
            running.wait_until_ready()
            echo(f"Console:   {running.sim.daemon_url}")
            echo(f"Simulator: {running.sim.url}  (the grippers' buttons, and faults)")
            if not episodes:
                return _wait_for_ctrl_c(running)
            for _ in range(episodes):
                _report(episode := running.record(seconds), folder)
                if robot:
                    echo(f"  {running.verdict(episode)}")
        if not export:
            return None
        kept = _keep(folder / "data", export.resolve())
    try:
        options = ExportOptions(trainer=trainer, robot=robot)
        export_files([kept], export, options, no_cache=True, replace=True)
    finally:
        _suggest(kept, export.resolve())
    return None


def _require_own(out: Path) -> None:
    """The demo replaces its own earlier dataset, and nobody else's."""
    from umi_daemon.export.dataset.manifest import listed_files, read_manifest
    from umi_daemon.export.dataset.staging import require_replaceable

    require_replaceable(out)
    if not listed_files(out):
        return
    manifest = read_manifest(out)
    backpacks = {setup.device["device_id"] for setup in manifest.setups.values()}
    if backpacks != {"simulator"} or {e.facts.project for e in manifest.entries} != {PROJECT}:
        message = f"{out}: holds a dataset that the demo did not make; name a new or empty folder"
        raise ConflictError("out_exists", message)


def _keep(data: Path, out: Path) -> Path:
    """Beside the dataset, in a new folder. An earlier run's takes may have been edited since."""
    out.parent.mkdir(parents=True, exist_ok=True)
    for run in count(1):
        kept = out.with_name(f"{out.name}-recordings" + f"-{run}" * (run > 1))
        with suppress(FileExistsError):
            kept.mkdir()
            break
    for path in [path for pattern in KEPT for path in data.glob(pattern)]:
        shutil.move(path, kept)
    return kept


def _suggest(kept: Path, out: Path) -> None:
    folder, dataset = shlex.quote(str(kept)), shlex.quote(f"{out}-curated")
    installed = Path(sys.executable).with_name("umi")  # in a .venv that may not be activated
    umi = "umi" if shutil.which("umi") or not installed.exists() else shlex.quote(str(installed))
    echo(f"\nThe recordings are kept in {kept}. To curate them, try:")
    echo(f"  {umi} list {folder}")
    echo(f"  {umi} edit trim {folder} {TASK['name']}/0 --start 0.3")
    echo(f"  {umi} export {folder} --out {dataset} --task {TASK['name']} --licence cc-by-4.0")


def _wait_for_ctrl_c(running: Demo) -> None:
    echo("Press Ctrl-C to stop. What you record here is removed then.")
    with suppress(KeyboardInterrupt):
        running.daemon.wait()
        running.require_running()


def _report(episode: dict[str, object], folder: Path) -> None:
    from umi_daemon.recording.reader import read_summary
    from umi_daemon.recording.topics import camera_topic

    [file] = folder.glob(f"data/projects/*/*/episode_{episode['number']:06}.mcap")
    header, result = read_summary(file)
    if result.discard:
        raise UmiError("demo_failed", f"episode {header.number} failed: {result.discard.reason}")
    counts = [result.counts[camera_topic(slot)] for slot in header.settings.cameras]
    frames = sum(count.written for count in counts)
    echo(
        f"Episode {header.number}: {result.duration_s:.1f} s, {len(counts)} cameras, "
        f"{frames} frames ({frames / result.duration_s:.0f} a second), "
        f"{sum(count.lost + count.missed for count in counts)} lost, "
        f"flags: {', '.join(flag.code for flag in result.flags) or 'none'}"
    )
