"""Runs the recorder's and the export's benchmarks. docs/performance.md gives their method."""

from benchmarks import (
    arm_watch,
    buttons,
    catalog,
    export,
    fit,
    listing,
    playback,
    recorder,
    trainers,
    verdict,
)
from benchmarks.report import main

main(
    recorder.measure,
    buttons.measure,
    arm_watch.measure,
    verdict.measure,
    fit.measure,
    export.measure,
    trainers.measure,
    catalog.measure,
    listing.measure,
    playback.measure,
)
