"""Exports, and their pre-check."""

from asyncio import to_thread

from umi_daemon.jobs.exports import ShownPrecheck
from umi_daemon.jobs.records import CombinedExport, Job, TaskExport
from umi_daemon.web.api import Routes
from umi_daemon.web.services import Services

routes = Routes()


@routes.post("/tasks/{task_id}/exports")
async def export_task(services: Services, task_id: str, body: TaskExport) -> Job:
    """Starts to export a task's episodes, or some of them."""
    task = await to_thread(services.catalog.tasks.get, task_id)
    return await services.jobs.exports.start(CombinedExport(**dict(body), tasks=[task.id]))


@routes.post("/exports")
async def export_tasks(services: Services, body: CombinedExport) -> Job:
    """Starts to export several tasks, or a whole project, as one dataset."""
    return await services.jobs.exports.start(body)


@routes.post("/exports/precheck")
async def precheck_export(services: Services, body: CombinedExport) -> ShownPrecheck:
    """What such an export would take in, leave out or refuse, episode by episode."""
    return await services.jobs.exports.precheck(body)
