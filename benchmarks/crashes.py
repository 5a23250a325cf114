"""Kills the daemon, or cuts its power, inside each thing that it does to files."""

import argparse
import io
import itertools
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.report import Figure, print_table
from tests.support.crashes.blows import Kill, PowerCut
from tests.support.crashes.faults import Fault
from tests.support.crashes.run import Crashes, Round
from tests.support.crashes.workload import ACTIVITIES

MOST_LOST_S = 0.5
MOST_WRITTEN_AFTER_S = 1  # no new daemon is up by then
EXPORTING_SHARE = 0.2  # of each other activity's rounds, as it changes no take
MOST_EVIDENCE = 5  # of each rig's faults, whose files are kept: up to 200 MB for each


class Share(NamedTuple):
    """What one rig is to do."""

    blow: type
    rounds: int
    seed: int
    evidence: Path
    sim_options: tuple[str, ...]


def activities(random: Random) -> Iterator[str]:
    while True:
        due = [a for a in ACTIVITIES if a != "exporting" or random.random() < EXPORTING_SHARE]
        yield from random.sample(due, len(due))


def run(share: Share) -> list[Round | Fault]:
    """After a fault it goes on with a new rig, since all that follows would be in doubt."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or its daemon would live on
    outcomes: list[Round | Fault] = []
    due, seeds = activities(Random(share.seed)), itertools.count(share.seed * 1000)
    while len(outcomes) < share.rounds:
        seed = next(seeds)
        with (
            tempfile.TemporaryDirectory(prefix="umi-bench-") as scratch,
            redirect_stderr(io.StringIO()),
            Crashes(Path(scratch), seed, share.blow, share.sim_options) as crashes,
        ):
            try:
                while len(outcomes) < share.rounds:
                    outcomes.append(crashes.survive(next(due)))
                    print(".", end="", flush=True, file=sys.__stderr__)
                crashes.upload_all()
            except Exception as error:
                outcomes.append(getattr(error, "fault", Fault.OTHER))
                folder = share.evidence / f"{share.blow.__name__}-{seed}"
                print(f"\n{outcomes[-1]}: see {folder}", file=sys.__stderr__)
                faults = sum(isinstance(each, Fault) for each in outcomes)
                keep_evidence(crashes, folder, with_files=faults <= MOST_EVIDENCE)
    return outcomes


def keep_evidence(crashes: Crashes, folder: Path, with_files: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "fault.txt").write_text("\n".join([*crashes.journal, "", traceback.format_exc()]))
    if with_files:
        for name in ("data", "remote"):
            with suppress(shutil.Error):  # the daemon still runs, so a file may go meanwhile
                shutil.copytree(crashes.rig.folder / name, folder / name, dirs_exist_ok=True)
        shutil.copy(crashes.rig.log_file, folder)


def figures(name: str, outcomes: list[Round | Fault]) -> Iterator[Figure]:
    rounds = [each for each in outcomes if isinstance(each, Round)]
    yield Figure(f"{name} survived", len(rounds))
    for activity in ACTIVITIES:
        during = [each.before_the_answer for each in rounds if each.activity == activity]
        yield Figure(
            f"While {activity}", sum(during), f"{{}}, and {during.count(False)} just after"
        )
    yield Figure("In an upload's last renames", sum(each.in_the_renames for each in rounds))
    yield Figure("Restarts that were struck as well", sum(each.struck_again for each in rounds))
    faults = Counter(outcomes)
    yield from (Figure(fault, faults[fault], at_most=0) for fault in Fault)
    if lost_s := [each.lost_s for each in rounds if each.lost_s is not None]:
        yield from (Figure("Lost of the open take", each, "{:.2f} s") for each in lost_s)
        yield Figure("The same, at worst", max(lost_s), "{:.2f} s", at_most=MOST_LOST_S)
    worst_s = max((each.written_after_s for each in rounds), default=0)
    measure = "A worker's last write after the daemon's end"
    yield Figure(measure, worst_s, "{:.2f} s", at_most=MOST_WRITTEN_AFTER_S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--cuts", type=int, default=100, help="of the power, which needs root")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rigs", type=int, default=2, help="how many run side by side")
    parser.add_argument("--footage", type=Path, help="a LeRobot dataset for the cameras to show")
    evidence = Path(tempfile.gettempdir(), "umi-crashes")
    parser.add_argument("--evidence", type=Path, default=evidence, help="where faults are kept")
    options = parser.parse_args()
    sim_options = ("--footage", str(options.footage)) if options.footage else ()
    all_met, rigs = True, options.rigs
    for name, blow, count in ("Kills", Kill, options.kills), ("Cuts", PowerCut, options.cuts):
        shares = [
            Share(blow, (count + n) // rigs, options.seed * rigs + n, options.evidence, sim_options)
            for n in range(rigs)
        ]
        if count:
            with ProcessPoolExecutor(rigs) as pool:
                outcomes = [*itertools.chain(*pool.map(run, shares))]
            all_met &= print_table(figures(name, outcomes))
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
