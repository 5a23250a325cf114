"""The kinds of harm that a crash can do."""

from enum import StrEnum


class Fault(StrEnum):
    HARMED = "Saved takes lost or changed"
    UNTRUE = "Confirmed changes lost, or others half made"
    REMOTE = "Wrong remote copies and datasets"
    CATALOG = "Disagreements of catalog and files"
    NUMBER = "Numbers used twice"
    LEFT = "Files or workers left behind"
    OTHER = "Refusals, failed jobs and tracebacks"

    def unless(self, holds, *details):
        if not holds:
            raise FaultError(self, *details)

    def unless_equal(self, found, expected, *about):
        self.unless(found == expected, *about, f"found {found}", f"expected {expected}")


class FaultError(AssertionError):
    def __init__(self, fault, *details):
        super().__init__("\n".join(map(str, (fault, *details))))
        self.fault = fault
