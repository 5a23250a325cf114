"""Calibration. A step answers when it is done; a poor result is a 409 that says what to do."""

from asyncio import to_thread

from aiohttp import hdrs, web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.calibrate.models import (
    BoardView,
    BoardViews,
    Calibration,
    Finger,
    GelCorners,
    Latencies,
    Lattice,
    LensFit,
    OpenWidth,
    RecipeProposal,
    Waved,
)
from umi_daemon.calibrate.overview import overview
from umi_daemon.model.calibration import TactileRecipe
from umi_daemon.model.slots import Side
from umi_daemon.web.api import Routes

routes = Routes()


@routes.get("/calibration")
async def calibration(backpack: Backpack) -> Calibration:
    """What is calibrated now."""
    store = backpack.rig.calibration
    await to_thread(store.reload)
    return overview(
        backpack.rig.status(backpack.clock.now_ns()), store, backpack.calibration.under_way
    )


@routes.post("/calibration/cancel")
async def cancel_calibration(backpack: Backpack) -> None:
    """Drops the measurement that is under way, so that it stores nothing."""
    await backpack.calibration.cancel()


@routes.post("/calibration/jaws/{side}/open")
async def measure_open_jaws(backpack: Backpack, side: Side) -> None:
    """With the jaws held fully open: notes their angle, and changes nothing yet."""
    await backpack.calibration.measure_open_jaws(side)


@routes.post("/calibration/jaws/{side}/closed")
async def store_closed_jaws(backpack: Backpack, side: Side) -> Calibration:
    """Then, with the jaws held closed: writes the travel and the zero to the gripper."""
    await backpack.calibration.store_closed_jaws(side)
    return await calibration(backpack)


@routes.put("/calibration/width/{side}")
async def store_open_width(backpack: Backpack, side: Side, body: OpenWidth) -> Calibration:
    """Stores a measured open width under the gripper's serial, for the takes to come."""
    await backpack.calibration.store_open_width(side, body.open_width_mm)
    return await calibration(backpack)


@routes.delete("/calibration/width/{side}")
async def clear_open_width(backpack: Backpack, side: Side) -> Calibration:
    """Forgets the gripper's measured open width, so that the maker's applies."""
    await backpack.calibration.store_open_width(side, None)
    return await calibration(backpack)


@routes.post("/calibration/fisheye/{side}/view")
async def view_board(backpack: Backpack, side: Side, body: Lattice) -> BoardView:
    """Finds a checkerboard's corners in the wrist camera's next picture."""
    return await backpack.calibration.view_board(side, body)


@routes.post("/calibration/fisheye/{side}")
async def store_lens(backpack: Backpack, side: Side, body: BoardViews) -> LensFit:
    """Fits the lens to views of a checkerboard, and stores it for their picture size."""
    return await backpack.calibration.store_lens(side, body)


@routes.post("/calibration/sharpness/{side}")
async def store_sharpness(backpack: Backpack, side: Side) -> Calibration:
    """Watches the wrist camera for 3 s, and stores its sharpness as the baseline."""
    await backpack.calibration.store_sharpness(side)
    return await calibration(backpack)


@routes.get("/calibration/tactile/{slot}/picture")
async def raw_picture(backpack: Backpack, slot: Finger) -> web.Response:
    """The sensor's next picture, not rectified."""
    jpeg = await backpack.calibration.raw_picture(slot)
    headers = {hdrs.CACHE_CONTROL: "no-store"}
    return web.Response(body=jpeg, content_type="image/jpeg", headers=headers)


@routes.post("/calibration/tactile/{slot}/corners")
async def recipe_from_corners(backpack: Backpack, slot: Finger, body: GelCorners) -> RecipeProposal:
    """Proposes a recipe from the gel's four corners, with a preview."""
    return await backpack.calibration.propose_recipe(slot, body)


@routes.post("/calibration/tactile/{slot}/pins")
async def recipe_from_pins(backpack: Backpack, slot: Finger, body: Lattice) -> RecipeProposal:
    """With a plate of pins pressed on the gel: proposes a recipe, with a preview."""
    return await backpack.calibration.propose_recipe(slot, body)


@routes.put("/calibration/tactile/{slot}")
async def store_recipe(backpack: Backpack, slot: Finger, body: TactileRecipe) -> None:
    """Stores a recipe under the serial of the sensor in that slot."""
    await backpack.calibration.store_recipe(slot, body)


@routes.post("/calibration/trackers")
async def bind_trackers(backpack: Backpack) -> Calibration:
    """While either gripper is waved for 3 s and the other rests: binds each tracker to its side."""
    await backpack.calibration.bind_trackers()
    return await calibration(backpack)


@routes.post("/calibration/latency/{waved}")
async def store_latencies(backpack: Backpack, waved: Waved) -> Latencies:
    """While a gripper or the head is waved for 6 s: finds and stores its cameras' latency."""
    eye_slots = backpack.selection.settings.capture_mode.eye_slots
    return await backpack.calibration.store_latencies(waved, eye_slots)
