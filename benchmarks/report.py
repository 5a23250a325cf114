"""What every benchmark shares: its command line, and its table of medians and ranges.

A benchmark is a module with `measure(setup: Setup) -> Iterator[Figure]`, which ends in
`if __name__ == "__main__": main(measure)`. Each figure that it yields is one observation.
"""

import argparse
import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, NoReturn


class Setup(NamedTuple):
    scratch: Path  # empty, and removed afterwards
    footage: Path | None
    quick: bool

    @property
    def sim_options(self) -> tuple[str, ...]:
        return ("--footage", str(self.footage)) if self.footage else ()


class Figure(NamedTuple):
    measure: str
    value: float
    form: str = "{:,.0f}"  # writes a number with its unit: "{:.0f} ms"
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def target(self) -> str:
        if self.at_least > -math.inf:
            return f"{self.form.format(self.at_least)} or more"
        if self.at_most < math.inf:
            return self.form.format(self.at_most) + (" or less" if self.at_most else "")
        return ""


def print_table(figures: Iterable[Figure]) -> bool:
    """Returns whether every median met its target. A target of 0 must be met every time."""
    observations = defaultdict(list)
    for figure in figures:
        observations[figure._replace(value=0)].append(figure.value)
    print("\n| Measure | Median | Range | Of | Target |\n|---|---|---|---|---|")
    all_met = True
    for figure, values in observations.items():
        median, show = statistics.median(values), figure.form.format
        judged = max(values) if figure.at_most == 0 else median
        met = figure.at_least <= judged <= figure.at_most
        spread = f"{show(min(values))} to {show(max(values))}" if len(values) > 1 else ""
        target = figure.target + ("" if met else ", **missed**")
        print(f"| {figure.measure} | {show(median)} | {spread} | {len(values)} | {target} |")
        all_met &= met
    sys.stdout.flush()
    return all_met


def main(*benchmarks: Callable[[Setup], Iterable[Figure]], runs: int = 5) -> NoReturn:
    """Prints a table for each benchmark, and exits with 1 if a target was missed."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--footage", type=Path, help="a LeRobot dataset for the cameras to show")
    parser.add_argument("--quick", action="store_true", help="short runs, while tuning")
    parser.add_argument("--runs", type=int, default=runs, help="how often to run each benchmark")
    options = parser.parse_args()
    all_met = True
    for benchmark in benchmarks:
        figures: list[Figure] = []
        for _ in range(options.runs):
            with TemporaryDirectory(prefix="umi-bench-") as scratch:
                figures += benchmark(Setup(Path(scratch), options.footage, options.quick))
        all_met &= print_table(figures)
    sys.exit(0 if all_met else 1)
