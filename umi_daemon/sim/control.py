"""The simulator's control routes, and its page.

A route that changes something answers with the new state, once the change is on the wires.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from importlib.resources import files
from typing import Annotated, Generic, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import Field, ValidationError

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS, Model
from umi_daemon.model.errors import describe_invalid
from umi_daemon.model.samples import Gesture
from umi_daemon.model.slots import Side
from umi_daemon.sim.faults import TARGETS, FaultSwitch
from umi_daemon.sim.motion import FLASH_NS, GLIDE_NS, Routine
from umi_daemon.sim.simulator import Simulator

SETTLE_NS = 50 * MILLISECOND_NS  # long enough for a frame of every camera
GLIDE_S = GLIDE_NS / SECOND_NS
MAX_BODY_BYTES = 4096

Metres = Annotated[float, Field(ge=-10, le=10)]
Opening = Annotated[float, Field(ge=0, le=1)]
Body = TypeVar("Body", bound=Model)
Pin = TypeVar("Pin")


class Press(Model):
    side: Side
    gesture: Gesture


class Toggle(Model):
    on: bool = True


class Window(Model):
    since_ns: int = 0


class Pins(Model, Generic[Pin]):
    """Null lets a side go, and a side that is left out stays as it is."""

    left: Pin | None = None
    right: Pin | None = None
    seconds: Annotated[float, Field(ge=0.01, le=60)] = GLIDE_S  # to get there

    def over(self, pins: Mapping[Side, Pin | None]) -> dict[Side, Pin | None]:
        given = (side for side in Side if side in self.model_fields_set)
        return {**pins, **{side: getattr(self, side) for side in given}}


class ControlRoutes:
    def __init__(self, simulator: Simulator, daemon_url: str) -> None:
        self._simulator = simulator
        self._clock = simulator.world.clock
        self._motion = simulator.world.motion
        self._daemon_url = daemon_url

    def application(self) -> web.Application:
        app = web.Application(middlewares=[_guarded], client_max_size=MAX_BODY_BYTES)
        app.add_routes(
            [
                web.get("/", _panel),
                web.get("/state", self._state),
                web.get("/truth", self._truth),
                web.post("/press", self._changing(Press, self._press)),
                web.post(
                    "/hands", self._changing(Pins[tuple[Metres, Metres, Metres]], self._hands)
                ),
                web.post("/jaws", self._changing(Pins[Opening], self._jaws)),
                web.post("/wave", self._changing(Toggle, self._wave)),
                web.post("/chart", self._changing(Toggle, self._chart)),
                web.post("/flash", self._changing(Model, self._flash)),
                web.post("/fault", self._changing(FaultSwitch, self._fault)),
            ]
        )
        return app

    def _changing(self, model: type[Body], change: Callable[[Body], Awaitable[None]]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            await change(model.model_validate_json(await request.read() or b"{}"))
            return await self._state(request)

        return handle

    async def _state(self, _: web.Request) -> web.Response:
        simulator, routine = self._simulator, self._motion.routine
        return web.json_response(
            {
                "leds": {
                    side: gripper.led.describe() for side, gripper in simulator.grippers.items()
                },
                "sent": {slot: camera.sent for slot, camera in simulator.cameras.items()},
                "faults": [
                    {"name": name, "target": target} for name, target in simulator.world.faults
                ],
                "fault_targets": TARGETS,
                "hands": {side: routine.pins.get(side) for side in Side},
                "jaws": {side: routine.jaws.get(side) for side in Side},
                "blocks": {side: routine.hand(side, self._clock.now_ns()).block for side in Side},
                "wave": routine.waving,
                "chart": simulator.world.showing_chart,
                "headset_connected": simulator.headset.connected,
                "daemon_url": self._daemon_url,
            }
        )

    async def _truth(self, request: web.Request) -> web.Response:
        since_ns = Window.model_validate(dict(request.query)).since_ns
        flashes_ns = [start_ns for start_ns in self._motion.flashes_ns if start_ns >= since_ns]
        return web.json_response(
            {**self._simulator.world.truth.since(since_ns), "flashes_ns": flashes_ns}
        )

    async def _press(self, press: Press) -> None:
        gripper = self._simulator.grippers[press.side]
        gripper.press(press.gesture, self._clock.now_ns())
        while gripper.pressed:
            await self._simulator.play(SETTLE_NS // 5)

    async def _hands(self, pins: Pins[tuple[float, float, float]]) -> None:
        routine = self._motion.routine
        pinned = routine.pinning(pins.over(routine.pins), self._clock.now_ns())
        await self._change_routine(pinned, pins.seconds)

    async def _jaws(self, pins: Pins[float]) -> None:
        routine = self._motion.routine
        await self._change_routine(replace(routine, jaws=pins.over(routine.jaws)), pins.seconds)

    async def _wave(self, toggle: Toggle) -> None:
        await self._change_routine(replace(self._motion.routine, waving=toggle.on))

    async def _change_routine(self, routine: Routine, seconds: float = GLIDE_S) -> None:
        glide_ns = round(seconds * SECOND_NS)
        self._motion.change(replace(routine, glide_ns=glide_ns), self._clock.now_ns())
        await self._simulator.play(glide_ns + SETTLE_NS)

    async def _chart(self, toggle: Toggle) -> None:
        self._simulator.world.showing_chart = toggle.on
        await self._simulator.play(SETTLE_NS)

    async def _flash(self, _: Model) -> None:
        self._motion.flash(self._clock.now_ns())
        await self._simulator.play(FLASH_NS + SETTLE_NS)

    async def _fault(self, switch: FaultSwitch) -> None:
        self._simulator.switch(switch)
        await self._simulator.play(SETTLE_NS)


async def _panel(_: web.Request) -> web.Response:
    page = (files("umi_daemon.sim") / "panel.html").read_text(encoding="utf-8")
    return web.Response(text=page, content_type="text/html")


@web.middleware
async def _guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Keeps other sites' pages off the buttons, and gives every error the daemon's form."""
    own_origin = f"http://{request.host}"
    if request.headers.get("Origin", own_origin) != own_origin:
        return _error(403, "foreign_origin", "only the simulator's own page may control it")
    try:
        return await handler(request)
    except ValidationError as error:
        return _error(400, "invalid_request", describe_invalid(error))
    except web.HTTPClientError as error:
        return _error(error.status, "invalid_request", f"{request.path}: {error.reason}")


def _error(status: int, code: str, message: str) -> web.Response:
    return web.json_response({"code": code, "message": message}, status=status)
