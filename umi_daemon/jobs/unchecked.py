"""Takes that lack the flag `robot_cannot_follow` only because they have had no verdict.

Whoever leaves flagged takes out would otherwise take these for ones that the arm can follow.
"""

from collections.abc import Collection

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode
from umi_daemon.export.plan.findings import Finding
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.jobs.selection import skips_unfollowed
from umi_daemon.model.episode import FlagCode
from umi_daemon.model.selection import Selection
from umi_daemon.model.text import Text

CODE = "arm_not_checked"
NOT_CHECKED = Finding(code=CODE, message=Text("it has not been checked against the target arm"))


def unchecked(
    catalog: Catalog,
    episodes: Collection[Episode],
    options: ExportOptions,
    selection: Selection | None,
) -> set[str]:
    """Their ids, if such a request relies on that flag. A dataset in joint space never does."""
    selection = selection or Selection()
    avoided = selection.suspect is False or FlagCode.ROBOT_CANNOT_FOLLOW in selection.without_flag
    if options.robot or not (avoided or skips_unfollowed(options)):
        return set()
    projects = {catalog.tasks.get(id).project_id for id in {each.task_id for each in episodes}}
    lacking = {id for project_id in projects for id in catalog.arms.without_verdict(project_id)}
    return lacking & {episode.id for episode in episodes}


def unchecked_notices(
    catalog: Catalog,
    episodes: Collection[Episode],
    options: ExportOptions,
    selection: Selection | None,
) -> list[Finding]:
    message = Text(
        "Episodes that have not been checked against the target arm are not left out, although it "
        "may be unable to follow them: {count}"
    )
    count = len(unchecked(catalog, episodes, options, selection))
    return [Finding(code=CODE, message=message.format(count=count))] if count else []
