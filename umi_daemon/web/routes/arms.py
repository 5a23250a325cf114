"""A project's target arm."""

from umi_daemon.backpack.arm_models import BuiltInArm, ProjectsArm
from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.target_arms import built_in_arms
from umi_daemon.catalog.models import Page
from umi_daemon.model.arm import ArmOptions
from umi_daemon.web.api import Paging, Routes

routes = Routes()


@routes.get("/arms")
async def list_built_in_arms(query: Paging) -> Page[BuiltInArm]:
    """The arms that are known by name."""
    return Page[BuiltInArm].of(built_in_arms(), query.limit, query.offset)


@routes.get("/projects/{project_id}/arm")
async def get_target_arm(backpack: Backpack, project_id: str) -> ProjectsArm:
    """A project's target arm, its placement, and how far its takes are judged."""
    return await backpack.arms.describe(project_id)


@routes.put("/projects/{project_id}/arm")
async def set_target_arm(backpack: Backpack, project_id: str, body: ArmOptions) -> ProjectsArm:
    """Names a project's target arm. Options that it has already change nothing."""
    return await backpack.arms.set(project_id, body)


@routes.delete("/projects/{project_id}/arm")
async def remove_target_arm(backpack: Backpack, project_id: str) -> ProjectsArm:
    """Removes a project's target arm, its placement and its flags."""
    return await backpack.arms.remove(project_id)


@routes.post("/projects/{project_id}/arm/placement")
async def propose_placement(backpack: Backpack, project_id: str) -> ProjectsArm:
    """Begins to propose the placement again, from the takes that there are now."""
    return await backpack.arms.place_again(project_id)
