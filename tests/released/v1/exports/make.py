"""Wrote `exports.tar.xz`. Run it in a checkout of 141f236: `python make.py exports.tar.xz`."""

import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.datasets import export
from tests.support.episodes import drop
from tests.support.formats import LAYOUTS, write_take


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


with TemporaryDirectory() as name, tarfile.open(sys.argv[1], "w:xz") as archive:
    root = Path(name)
    takes = [
        write_take(root / "takes", 0),
        write_take(root / "takes", 1, 3, faults=[drop("cam_high", 1.21, 1.69)]),
        write_take(root / "takes", 2, 1.5, faults=[drop("cam_high", 0.51, 0.99)]),
        write_take(root / "takes", 3),
    ]
    archive.add(root / "takes", "takes", filter=anonymous)
    for layout, options in LAYOUTS.items():
        export(takes, root / layout, **options)
        archive.add(root / layout, layout, filter=anonymous)
