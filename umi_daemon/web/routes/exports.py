"""Exports, and their pre-check."""

from asyncio import to_thread

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.jobs.exports import ShownPrecheck
from umi_daemon.jobs.models import CombinedExport, Job, Precheck, TaskExport
from umi_daemon.jobs.selection import chosen_tasks
from umi_daemon.web.api import Routes

routes = Routes()


@routes.post("/tasks/{task_id}/exports")
async def export_task(backpack: Backpack, task_id: str, body: TaskExport) -> Job:
    """Starts to export a task's episodes, or some of them."""
    task = await to_thread(backpack.catalog.tasks.get, task_id)
    return await export_tasks(backpack, CombinedExport(**dict(body), tasks=[task.id]))


@routes.post("/exports")
async def export_tasks(backpack: Backpack, body: CombinedExport) -> Job:
    """Starts to export several tasks, a whole project or a selection of takes as one dataset."""
    return await backpack.jobs.exports.start(await _calibrated(backpack, body))


@routes.post("/exports/precheck")
async def precheck_export(backpack: Backpack, body: Precheck) -> ShownPrecheck:
    """What such an export would take in, leave out or refuse, episode by episode."""
    uploaded = await to_thread(backpack.jobs.uploads.joint_dataset, body)
    return await backpack.jobs.exports.precheck(await _calibrated(backpack, body), uploaded)


async def _calibrated(backpack: Backpack, body: CombinedExport) -> CombinedExport:
    tasks = await to_thread(chosen_tasks, backpack.catalog, body)
    return await backpack.jobs.calibrated(body, tasks, backpack.rig.status(backpack.clock.now_ns()))
