"""How an update can end, and the words for it."""

from enum import StrEnum, auto

from umi_daemon.model.errors import ConflictError, InvalidInputError, UmiError
from umi_daemon.model.text import Text


class Reason(StrEnum):
    INSTALLED = auto()
    STEPPED_BACK = auto()
    # Nothing was changed.
    NOT_PACKAGED = auto()
    NO_KEYS = auto()
    NOT_A_BUNDLE = auto()
    UNSIGNED = auto()
    DAMAGED_BUNDLE = auto()
    WRONG_ARCHITECTURE = auto()
    NEEDS_PACKAGE = auto()
    NOT_NEWER = auto()
    TRIED_BEFORE = auto()
    NO_ROOM = auto()
    NO_PREVIOUS = auto()
    DURING_TAKE = auto()
    UPDATING = auto()
    NO_UPDATER = auto()
    # The version that ran before is back.
    CRASHES = auto()
    HANGS = auto()
    UNHEALTHY = auto()
    HIDES_TAKES = auto()
    INTERRUPTED = auto()
    UPDATE_FAILED = auto()


SUCCESSES = (Reason.INSTALLED, Reason.STEPPED_BACK)
BAD_FILES = (Reason.NOT_A_BUNDLE, Reason.UNSIGNED, Reason.DAMAGED_BUNDLE)

# `version` is the one that was asked for.
WORDS = {
    Reason.INSTALLED: Text("Version {version} is installed."),
    Reason.STEPPED_BACK: Text("The backpack is back on version {version}."),
    Reason.NOT_PACKAGED: Text(
        "This daemon was not installed from the Debian package, so it takes no bundles. Update it "
        "in the way that it was installed."
    ),
    Reason.NO_KEYS: Text(
        "This backpack's package was built without a signing key, so it takes no bundles. Install "
        "a package that has one."
    ),
    Reason.NOT_A_BUNDLE: Text(
        "This file is not a signed update bundle. Choose the file whose name ends in .umi."
    ),
    Reason.UNSIGNED: Text(
        "This bundle is not signed with a key that this backpack trusts. Get it from whoever built "
        "the backpack's package."
    ),
    Reason.DAMAGED_BUNDLE: Text(
        "The bundle of version {version} is incomplete or damaged. Copy it again."
    ),
    Reason.WRONG_ARCHITECTURE: Text(
        "This bundle is for another kind of computer. Get the one for {detail}."
    ),
    Reason.NEEDS_PACKAGE: Text(
        "Version {version} needs other system files than this backpack has. Install its Debian "
        "package instead."
    ),
    Reason.NOT_NEWER: Text("Version {version} is not newer than {detail}, which is running."),
    Reason.TRIED_BEFORE: Text(
        "Version {version} on the USB disk failed here before, or was stepped back from. To try it "
        "again, upload it in the console."
    ),
    Reason.NO_ROOM: Text(
        "The system disk has too little room for version {version}. Free {detail} MB on it."
    ),
    Reason.NO_PREVIOUS: Text("There is no earlier version to step back to."),
    Reason.DURING_TAKE: Text(
        "The version cannot be changed while the backpack is recording or busy. Try again "
        "afterwards."
    ),
    Reason.UPDATING: Text("An update is under way. Wait until it has ended."),
    Reason.NO_UPDATER: Text("The updater did not answer. Restart the backpack, and try again."),
    Reason.CRASHES: Text("Version {version} failed to start three times, so it was rolled back."),
    Reason.HANGS: Text("Version {version} did not finish starting, so it was rolled back."),
    Reason.UNHEALTHY: Text(
        "Version {version} failed its health check, so it was rolled back. The log says why."
    ),
    Reason.HIDES_TAKES: Text(
        "Version {version} could not read all the takes ({detail} were missing), so it was rolled "
        "back. No take was lost, and the log names their files."
    ),
    Reason.INTERRUPTED: Text(
        "The change to version {version} was cut short, perhaps by a power cut, and was undone. "
        "Try again."
    ),
    Reason.UPDATE_FAILED: Text("The change to version {version} failed, and was undone: {detail}"),
}


class UpdateError(Exception):
    def __init__(self, reason: Reason, version: str = "", detail: object = "") -> None:
        self.reason, self.version, self.detail = reason, version, str(detail)
        self.message = WORDS[reason].format(version=version, detail=detail)
        super().__init__(self.message)

    @property
    def for_user(self) -> UmiError:
        kind = InvalidInputError if self.reason in BAD_FILES else ConflictError
        return kind(self.reason.value, self.message)
