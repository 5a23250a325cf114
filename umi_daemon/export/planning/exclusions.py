"""The takes that are left out by somebody's choice, and not for a fault."""

from collections.abc import Callable

from umi_daemon.export.plan.findings import Finding
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.episode import DELETED_LIST
from umi_daemon.model.text import Text

DELETED = Finding(
    code="deleted",
    message=Text(
        "it was deleted (to keep it, remove its id from {deleted_list})", deleted_list=DELETED_LIST
    ),
)
SUSPECT = Finding(code="suspect", message=Text("it has a quality flag"))
# The first that applies leaves a take out.
EXCLUSIONS: tuple[tuple[Finding, Callable[[EpisodeFile, ExportOptions], bool]], ...] = (
    (
        Finding(code="discarded", message=Text("it was discarded, and has not been rescued")),
        lambda source, _: source.discarded,
    ),
    (
        Finding(code="failed", message=Text("it failed its review (--include-failed keeps it)")),
        lambda source, options: source.failed and not options.include_failed,
    ),
    (  # whether a flag lies in what a trim leaves shows only once the rows are placed
        SUSPECT,
        lambda source, options: (
            options.skip_suspect and not source.sidecar.trim and bool(source.flags_for(options))
        ),
    ),
)


def exclusion(source: EpisodeFile, options: ExportOptions) -> Finding | None:
    """Why a take is left out by choice, if it is."""
    return next((reason for reason, applies in EXCLUSIONS if applies(source, options)), None)
