"""The dataset's card and its one-page report. Users' text stays text in both."""

import re
from importlib.metadata import version

from umi_daemon.export.dataset.contents import Contents, DatasetTake
from umi_daemon.export.dataset.description import is_described
from umi_daemon.export.dataset.figures import Calibration, Figures
from umi_daemon.export.dataset.formats import FORMATS
from umi_daemon.export.dataset.licenses import front_matter
from umi_daemon.export.dataset.rendering import render
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.dataset.statistics import NOISE
from umi_daemon.export.dataset.training import training_for
from umi_daemon.export.plan.cameras import LensSource
from umi_daemon.export.plan.findings import first_few
from umi_daemon.export.plan.trainers import TRAINERS
from umi_daemon.model.arm import TOLERANCE_DEG, TOLERANCE_M
from umi_daemon.model.arm_words import NOT_CHECKED

CARD = "README.md"
REPORT = "report.html"

ALL_ROWS = "  data_files: data/*/*.parquet\n"
# What `_data_files` gives, also after an editor has changed the ends of its lines.
DATA_FILES = re.compile(
    rb"^  data_files:( data/\*/\*\.parquet\r?\n"
    rb"|\r?\n(  - split: (train|val)\r?\n    path:\r?\n(    - data/\S+\r?\n)+)+(?= ?[^ ]))",
    re.MULTILINE,
)

LENSES = {
    None: "none",
    LensSource.OWN: "its own calibration",
    LensSource.SUPPLIED: "a calibration supplied at export",
    LensSource.CORRECTED: "a later calibration, in place of the recorded one",
    LensSource.REFERENCE: "the maker's typical lens, not its own",
}


def write_card_and_report(contents: Contents, staging: Staging) -> None:
    data_files = _data_files(contents)
    if own := staging.edited.get(CARD):  # or it would call held-out rows "train", and lack new ones
        ending = b"\r\n" if b"\r\n" in own else b"\n"
        staging.edited[CARD] = DATA_FILES.sub(data_files.encode().replace(b"\n", ending), own, 1)
    values = {
        "data_files": data_files,
        "contents": contents,
        "figures": Figures(contents),
        "format": FORMATS[contents.layout.format].title,
        "owner": contents.presentation,
        "front_matter": front_matter,
        "lenses": LENSES,
        "version": version("umi-daemon"),
        "described": is_described(contents),
        "trainer": TRAINERS[contents.layout.rows.trainer],
        "training": training_for(contents),
        "arm": contents.layout.rows.arm,
        "tolerance": f"{1000 * TOLERANCE_M:g} mm and {TOLERANCE_DEG:g}°",
        "not_checked": NOT_CHECKED,
        "noise": NOISE,
        "latency": _latency,
        "cuts": _cuts,
    }
    render(staging, CARD, "card.md", **values)
    render(staging, REPORT, "report.html", **values)


def _data_files(contents: Contents) -> str:
    """Each split's rows, for the Hub's viewer and `datasets.load_dataset`."""
    count, trained = len(contents.episodes), contents.trained
    if trained == count or not contents.layout.format.startswith("lerobot"):
        return ALL_ROWS
    names = list(map(FORMATS[contents.layout.format].rows_name, range(count)))
    train, val = names[:trained], names[trained:]
    lines = ["  data_files:"]
    for split, ours, others in (("train", train, val[:1]), ("val", val, train[-1:])):
        patterns = dict.fromkeys(_pattern(name, "".join(others) or "data/") for name in ours)
        if patterns:
            lines += [f"  - split: {split}", "    path:", *(f"    - {each}" for each in patterns)]
    return "".join(f"{line}\n" for line in lines)


def _pattern(name: str, nearest_other: str) -> str:
    """The widest that tells them apart, so that a few stand for thousands of files."""
    starts = (name[:length] for length in range(1, len(name)))
    start = next(each for each in starts if not nearest_other.startswith(each))
    return start + ("*.parquet" if start.count("/") == name.count("/") else "*/*.parquet")


def _latency(calibration: Calibration) -> str:
    if calibration.latencies_ms is None:
        return calibration.latency
    bounds = dict.fromkeys(f"{round(ms)}" for ms in calibration.latencies_ms)
    return f"{' to '.join(bounds)} ms, {calibration.latency}"


def _cuts(take: DatasetTake) -> str:
    return first_few([str(cut) for cut in take.usage.cuts]) or "stillness or a failed subtask"
