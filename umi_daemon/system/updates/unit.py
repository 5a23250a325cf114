"""The daemon's unit, as root starts, stops and watches it."""

from contextlib import suppress

from umi_daemon.system.programs import run
from umi_daemon.system.updates.trial import Sight

NAME = "umi-daemon.service"
PROPERTIES = "ActiveState,NRestarts,StatusText,CPUUsageNSec"


class Unit:
    def stop(self) -> None:
        run("systemctl", "stop", NAME)

    def start(self) -> None:
        """Does not wait, and does nothing to a daemon that runs."""
        run("systemctl", "start", "--no-block", NAME)

    def forget_failures(self) -> None:
        with suppress(ChildProcessError):  # a unit that is not loaded has none
            run("systemctl", "reset-failed", NAME)

    def look(self) -> Sight:
        lines = run("systemctl", "show", f"--property={PROPERTIES}", NAME).split("\n")
        shown = {name: value for name, _, value in (line.partition("=") for line in lines)}
        cpu = shown.get("CPUUsageNSec", "")
        return Sight(
            state=shown["ActiveState"],
            failed_starts=int(shown["NRestarts"]),
            report=shown.get("StatusText", ""),
            cpu_ns=int(cpu) if cpu.isdigit() else None,
        )
