"""What one more episode costs an export and an upload, with 3,000 there and with 30.

The new take is as tiny as the others, and prepared already. So nothing hides what grows.
One run adds five takes in each way, since most of its time goes into the first 3,000.
The exports add the last ten of those, where a chunk is nearly full and so costs the most.
"""

import math
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.report import Figure, Setup, main
from benchmarks.scale_task import FORMATS, Backpack
from tests.support.destinations import ftp_site

FEW, MANY = 30, 3000
ABOUT_THE_SAME = 2  # times
FORMS = {"dataset": {}, "raw files": {"raw": True, "dataset": False}}


class Measured(NamedTuple):
    name: str
    value: float
    form: str = "{:.2f} s"
    at_most_times: float = ABOUT_THE_SAME


def exports(pack: Backpack, formats: list[str], repeats: int) -> Iterator[Measured]:
    for name in formats:
        pack.export(pack.takes, name, name)
    for given in ("the new file", "the whole folder") * repeats:
        (file,) = pack.add_takes(1, *formats, "lerobot-v3")
        for name in formats:
            cost = pack.export(file if given == "the new file" else pack.takes, name, name)
            yield Measured(f"Export, {name}, given {given}", cost.seconds)
    for name in formats:
        shutil.rmtree(pack.folder / name)


def upload_one(pack: Backpack, to: str, repeats: int) -> Iterator[Measured]:
    """The daemon finds the take at its start, so each upload also starts a child process."""
    for form, request in [*FORMS.items()] * repeats:
        pack.stop_daemon()
        if form == "dataset":
            pack.add_takes(1, "lerobot-v3")
        pack.start()
        site = pack.site
        site.requests = site.received = 0
        cost, job = pack.run("uploads", destination="store", **request)
        assert job["episodes"] == 1, job
        yield Measured(f"Upload of the {form} to {to}", cost.seconds)
        if site.requests:
            yield Measured(f"Its requests, for the {form}", site.requests, "{:,.0f}")
            yield Measured(f"Its bytes, for the {form}", site.received / 1e6, "{:.2f} MB", math.inf)


def uploads(pack: Backpack, repeats: int) -> Iterator[Measured]:
    pack.start()
    pack.use(folder := pack.site)
    pack.run("uploads", destination="store", raw=True)
    yield from upload_one(pack, "a folder", repeats)
    # The same files are then served by FTP, which spares a second upload of them all.
    cursors, served = pack.data_dir / "uploads/cursors", pack.folder / "ftp"
    served.mkdir()
    with ftp_site(served, "ftp") as pack.site:
        Path(folder.root).rename(pack.site.root)
        (cursors / folder.destination().place).rename(cursors / pack.site.destination().place)
        pack.use(pack.site)
        pack.run("uploads", destination="store", raw=True)
        yield from upload_one(pack, "FTP", repeats)


def one_more(setup: Setup, count: int) -> list[Measured]:
    formats, repeats = (["lerobot-v3"], 1) if setup.quick else ([*FORMATS], 5)
    with closing(Backpack(setup.scratch / str(count))) as pack:
        pack.add_takes(count - 2 * repeats * (count > FEW), *formats)
        return [*exports(pack, formats, repeats), *uploads(pack, repeats)]


def measure(setup: Setup) -> Iterator[Figure]:
    count = MANY // 10 if setup.quick else MANY
    for few, many in zip(one_more(setup, FEW), one_more(setup, count), strict=True):
        yield Figure(f"{few.name}, with {FEW} there", few.value, few.form)
        yield Figure(f"{few.name}, with {count:,}", many.value, few.form)
        times = many.value / few.value
        yield Figure(f"{few.name}: growth", times, "{:.1f} times", at_most=few.at_most_times)


if __name__ == "__main__":
    main(measure, runs=1)
