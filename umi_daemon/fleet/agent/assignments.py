"""What a backpack does with its campaigns: it adds tasks, and opens or closes them. No more."""

import hashlib
import logging

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import FLEET_PREFIX, NewProject, NewTask, Share
from umi_daemon.fleet.protocol import Assignment, Assignments
from umi_daemon.model.errors import ConflictError, NotFoundError

log = logging.getLogger(__name__)


def follow(catalog: Catalog, assignments: Assignments) -> None:
    assigned = {assignment.id: assignment for assignment in assignments.open}
    for campaign, task in catalog.tasks.shared().items():
        assignment = assigned.pop(campaign, None)
        closed = task.share and task.share.model_copy(update={"met": True})
        share = _share(assignment) if assignment else closed
        if share != task.share:
            catalog.tasks.set_share(task.id, share)
    for assignment in assigned.values():
        task_fields = NewTask(name=assignment.task, instruction=assignment.instruction)
        try:
            project_id = _project_for(catalog, assignment.project)
            catalog.tasks.create(project_id, task_fields, _share(assignment))
        except ConflictError as error:
            log.warning("Could not join campaign %s: %s", assignment.id, error)


def _share(assignment: Assignment) -> Share:
    return Share(campaign=assignment.id, target_episodes=assignment.target_episodes)


def _project_for(catalog: Catalog, project: NewProject) -> str:
    """Campaigns with the same project name and settings share one project."""
    digest = hashlib.sha256(project.model_dump_json(exclude_defaults=True).encode())
    project_id = FLEET_PREFIX + digest.hexdigest()[:12]
    try:
        return catalog.projects.get(project_id).id
    except NotFoundError:
        return catalog.projects.create(project, project_id).id
