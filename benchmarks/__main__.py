"""Runs the recorder's and the export's benchmarks. docs/performance.md gives their method."""

from benchmarks import (
    arm_watch,
    buttons,
    catalog,
    datasets,
    export,
    fit,
    listing,
    playback,
    preview,
    recorder,
    standby,
    trainers,
    verdict,
)
from benchmarks.report import main

main(
    recorder.measure,
    standby.measure,
    preview.measure,
    buttons.measure,
    arm_watch.measure,
    verdict.measure,
    fit.measure,
    export.measure,
    trainers.measure,
    datasets.measure,
    catalog.measure,
    listing.measure,
    playback.measure,
)
