"""What every benchmark shares: its command line, and its table of measure, target and result.

A benchmark is a module with `measure(bench: Bench) -> Iterator[Row]`, which ends in
`if __name__ == "__main__": main(measure)`.
"""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, NoReturn


class Bench(NamedTuple):
    scratch: Path  # empty, and removed afterwards
    footage: Path | None
    quick: bool

    @property
    def sim_options(self) -> tuple[str, ...]:
        return ("--footage", str(self.footage)) if self.footage else ()


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    met: bool = True


Benchmark = Callable[[Bench], Iterable[Row]]


def at_most(measure: str, value: float, limit: float, form: str = "{:,.0f}") -> Row:
    """`form` writes both numbers, with their unit: "{:.0f} ms"."""
    target = f"{form.format(limit)} or less" if limit else form.format(0)
    return Row(measure, form.format(value), target, value <= limit)


def at_least(measure: str, value: float, limit: float, form: str = "{:,.0f}") -> Row:
    return Row(measure, form.format(value), f"{form.format(limit)} or more", value >= limit)


def print_table(rows: Iterable[Row]) -> bool:
    """Returns whether every target was met."""
    print("\n| Measure | Target | Result |\n|---|---|---|", flush=True)
    all_met = True
    for row in rows:
        verdict = "" if row.met else " **missed**"
        print(f"| {row.measure} | {row.target} | {row.result}{verdict} |", flush=True)
        all_met &= row.met
    return all_met


def main(*benchmarks: Benchmark) -> NoReturn:
    """Prints each row as it is measured, and exits with 1 if a target was missed."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--footage", type=Path, help="a LeRobot dataset for the cameras to show")
    parser.add_argument("--quick", action="store_true", help="short runs, while tuning")
    options = parser.parse_args()
    all_met = True
    for benchmark in benchmarks:
        with TemporaryDirectory(prefix="umi-bench-") as scratch:
            all_met &= print_table(benchmark(Bench(Path(scratch), options.footage, options.quick)))
    sys.exit(0 if all_met else 1)
