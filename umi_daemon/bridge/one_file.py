"""`umi-bridge.pyz`: the bridge as one file, which any Python from 3.8 on can run."""

from __future__ import annotations

import io
import shutil
import tempfile
import zipapp
from functools import lru_cache
from pathlib import Path

NAME = "umi-bridge.pyz"
PACKAGE = Path(__file__).parent.parent
# All that the bridge may import of ours. These need nothing but the standard library either.
SHARED = (
    "__init__.py",
    "model/__init__.py",
    "model/clock.py",
    "model/envelope.py",
    "model/robot_limits.py",
    "model/terminal.py",
)


@lru_cache(maxsize=1)
def build() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        for source in [*PACKAGE.glob("bridge/**/*.py"), *(PACKAGE / name for name in SHARED)]:
            copy = Path(folder, source.relative_to(PACKAGE.parent))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        shutil.copyfile(PACKAGE / "bridge/__main__.py", Path(folder, "__main__.py"))
        archive = io.BytesIO()
        zipapp.create_archive(folder, archive, "/usr/bin/env python3", compressed=True)
    return archive.getvalue()
