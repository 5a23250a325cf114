"""`umi demo`: the whole product, on the simulated rig."""

import signal
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option, echo

from umi_daemon.cli.export import export as export_files
from umi_daemon.model.errors import InvalidInputError, UmiError
from umi_daemon.model.settings import Trainer
from umi_daemon.sim.demo import Demo, running_demo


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
        Path | None, Option(metavar="DIR", help="Export those takes to this folder.")
    ] = None,
    trainer: Annotated[
        Trainer | None,
        Option(case_sensitive=False, help="The project's trainer, and the one to export for."),
    ] = None,
) -> None:
    """Run the simulator and the daemon together. What they record is removed at the end."""
    from umi_daemon.export.dataset.staging import require_replaceable

    if export:
        if not episodes:
            raise InvalidInputError("invalid_option", "--export needs --episodes")
        require_replaceable(export.resolve())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with TemporaryDirectory(prefix="umi-demo-") as name:
        folder = Path(name)
        with running_demo(folder, *(["--footage", str(footage)] if footage else [])) as running:
            running.choose_task(trainer=trainer)
            running.wait_until_ready()
            echo(f"Console:   {running.sim.daemon_url}")
            echo(f"Simulator: {running.sim.url}  (the grippers' buttons, and faults)")
            if not episodes:
                return _wait_for_ctrl_c(running)
            for _ in range(episodes):
                _report(running.record(seconds), folder)
        if export:
            export_files(
                [folder / "data/projects"], export, trainer=trainer, no_cache=True, replace=True
            )
    return None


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
