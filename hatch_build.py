"""Builds the console into the wheel, so that no bundle is kept in git."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

STATIC = "umi_daemon/web/static"
LOCALES = "umi_daemon/locales"


class ConsoleHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # a checkout serves what `make setup` builds
            return
        npm = shutil.which("npm")
        if npm is None:
            raise SystemExit("Building the console needs npm: sudo apt-get install npm")
        # In a copy, which leaves a checkout's own packages and bundle alone.
        self._scratch = tempfile.TemporaryDirectory()
        console = Path(self._scratch.name, "console")
        ignore = shutil.ignore_patterns("node_modules")
        shutil.copytree(Path(self.root, "console"), console, ignore=ignore)
        shutil.copytree(Path(self.root, LOCALES), console.parent / LOCALES)
        subprocess.run([npm, "ci", "--omit=dev", "--ignore-scripts"], cwd=console, check=True)
        subprocess.run([npm, "run", "build"], cwd=console, check=True)
        build_data["force_include"][str(console.parent / STATIC)] = STATIC
