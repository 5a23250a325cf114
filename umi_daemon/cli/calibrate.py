"""`umi calibrate`: what is calibrated now, and a guided procedure for each thing that can be."""

import re
from base64 import b64decode
from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from typer import Argument, Context, Option, Typer, confirm, echo, prompt

from umi_daemon.calibrate import solvers
from umi_daemon.calibrate.models import (
    MAX_VIEWS,
    MIN_VIEWS,
    BoardView,
    BoardViews,
    Calibration,
    Finger,
    GelCorners,
    GripperCalibration,
    Latencies,
    Lattice,
    LensFit,
    Presence,
    RecipeProposal,
    Waved,
)
from umi_daemon.cli.options import DEFAULT_URL, DaemonUrl, Token
from umi_daemon.client.connection import Connection
from umi_daemon.model.calibration import NOT_OWN_FISHEYE, Fisheye, gripper_geometry
from umi_daemon.model.errors import InvalidInputError, UmiError, describe_invalid
from umi_daemon.model.files import write_json
from umi_daemon.model.slots import FULL_HD, WRIST_SLOTS, Side, size_text

MISSING = "not calibrated"
UNTIMED = "not measured; exports estimate it from the takes"
NO_TRACKER = "no tracker; connect the headset, and switch the tracker on"
ABSENT = {
    Presence.UNPLUGGED: "unplugged; plug it in to see its calibration",
    Presence.SILENT: "sends nothing; check its connection",
    Presence.UNUSED: "not in use; choose a task that records it",
}
MAX_PICTURE_BYTES = 8 * 1024 * 1024
WORTH_MORE_VIEWS = ("no_checkerboard", "edge_not_covered", "board_not_tilted")
MILLIMETRES = re.compile(r"\s*(\d{1,9}(?:[.,]\d*)?)\s*(?:mm)?\s*", re.IGNORECASE)

Gripper = Annotated[
    Side, Argument(metavar="left|right", case_sensitive=False, help="Which gripper.")
]

calibrate = Typer()


@calibrate.callback(invoke_without_command=True)
def show(context: Context, url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Calibrate the rig of a running daemon. With no command, show what is calibrated."""
    if context.invoked_subcommand:
        # Else --url before the command would be ignored, and another backpack calibrated.
        context.default_map = {context.invoked_subcommand: {"url": url, "token": token}}
        return
    now = Calibration.model_validate(Connection(url, token).get("/calibration"))
    rows: list[tuple[str, object]] = []
    for side, gripper in now.grippers.items():
        bound = "bound" if gripper.tracker_bound else "by its serial"
        travel = gripper.travel_rad and f"travel {gripper.travel_rad:.4f} rad"
        doubt = f"zero in doubt; run `umi calibrate jaws {side}`"
        not_own = f"{MISSING}: {NOT_OWN_FISHEYE.get(gripper.fisheye_source)}"
        lens = _describe(gripper.fisheye) if gripper.fisheye else not_own
        lens += ", kept on this backpack" if gripper.fisheye_on_backpack else ""
        absent, no_camera = ABSENT.get(gripper.presence), ABSENT.get(now.cameras[WRIST_SLOTS[side]])
        rows += [
            (f"jaws {side}", absent or (doubt if gripper.zero_in_doubt else travel)),
            (f"width {side}", _describe_width(gripper)),
            (f"fisheye {side}", absent or lens),
            (f"sharpness {side}", no_camera or gripper.sharpness_baseline),
            (f"tracker {side}", f"{gripper.tracker}, {bound}" if gripper.tracker else NO_TRACKER),
        ]
    for slot, recipe in now.recipes.items():
        grid = recipe and f"grid of {len(recipe.grid[0])} x {len(recipe.grid)}"
        rows.append((slot, ABSENT.get(now.cameras[slot]) or grid))
    for slot, latency_ms in now.latencies_ms.items():
        timed = UNTIMED if latency_ms is None else f"{latency_ms:g} ms"
        rows.append((f"latency {slot}", ABSENT.get(now.cameras[slot]) or timed))
    if now.wrist_size == FULL_HD:
        rows.append(("wrist size", "1920x1080, which has its own lens, sharpness and latency"))
    for name, value in sorted(rows):
        echo(f"{name:22}{value or MISSING}")


@calibrate.command()
def jaws(side: Gripper, url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Set a gripper's zero and travel."""
    daemon = Connection(url, token)
    _ask(f"Open the {side} gripper fully and hold it")
    daemon.post(f"/calibration/jaws/{side}/open")
    _ask("Close it on nothing, and keep it closed until the result shows")
    now = Calibration.model_validate(daemon.post(f"/calibration/jaws/{side}/closed"))
    echo(f"Zeroed. The travel is {now.grippers[side].travel_rad:.4f} rad.")
    if advice := now.grippers[side].advice:
        echo(advice)


@calibrate.command()
def width(
    side: Gripper,
    measured: Annotated[
        list[str] | None,  # so that "148 mm" needs no quotes
        Argument(metavar="MM", help="The millimetres. Without them, you are asked."),
    ] = None,
    clear: Annotated[bool, Option("--clear", help="Go back to the maker's value.")] = False,
    url: DaemonUrl = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Store how far apart a gripper's fingertips are when it is fully open."""
    daemon, path = Connection(url, token), f"/calibration/width/{side}"
    if clear and measured:
        raise InvalidInputError("invalid_option", "give either a width or --clear")
    if clear:
        answer = daemon.call("DELETE", path)
    else:
        question = f"Open the {side} gripper fully. How many millimetres apart are its fingertips?"
        typed = " ".join(measured) if measured else prompt(question, prompt_suffix=" ")
        answer = daemon.call("PUT", path, {"open_width_mm": _millimetres(typed)})
    now = Calibration.model_validate(answer).grippers[side]
    echo(f"The {side} gripper's open width is now {_describe_width(now)}.")
    echo("Takes that have a measurement keep it; `umi export --open-width-mm` overrides it.")


@calibrate.command()
def fisheye(
    side: Gripper,
    pictures: Annotated[
        list[Path] | None, Argument(help="Files to use instead of the live camera.")
    ] = None,
    board: Annotated[str, Option(metavar="9x6", help="The board's inner corners.")] = "9x6",
    url: DaemonUrl = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Fit a wrist camera's lens to a checkerboard, and write it to the gripper."""
    daemon, lattice = Connection(url, token), _lattice("--board", board)
    if pictures:
        fit = _store_lens(daemon, side, lattice, _views_in(pictures, lattice))
    else:
        fit = _fit_live(daemon, side, lattice)
    lens = f"{_describe(fit.fisheye)}, for {size_text(fit.size)}"
    if fit.on_backpack:
        echo(f"Kept on this backpack, as the {side} gripper's firmware has no room for it: {lens}")
    else:
        echo(f"Written to the {side} gripper and read back: {lens}")
    echo(f"The reprojection error is {fit.error_px:.2f} px over {fit.views} pictures.")


@calibrate.command()
def tactile(
    slot: Annotated[Finger, Argument(metavar="SLOT", case_sensitive=False, help="Which sensor.")],
    corners: Annotated[
        str | None,
        Option(metavar="'X,Y X,Y X,Y X,Y'", help="The gel's, clockwise from the top left."),
    ] = None,
    pins: Annotated[str | None, Option(metavar="9x7", help="The pins of a pressed plate.")] = None,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Use this instead of the live sensor.")
    ] = None,
    preview: Annotated[
        Path | None, Option(metavar="FILE", help="Save the rectified JPEG, and ask before storing.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the recipe here, not to the daemon.")
    ] = None,
    url: DaemonUrl = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Make a tactile sensor's recipe, from four corners or from a plate of pins."""
    daemon, path = Connection(url, token), f"/calibration/tactile/{slot}"
    marks = _marks(corners, pins)
    if picture:
        proposal = solvers.propose_recipe(_read_picture(picture), marks)
    else:
        if pins:
            _ask("Press the plate evenly on the gel and hold it")
        answer = daemon.post(f"{path}/{'pins' if pins else 'corners'}", **marks.model_dump())
        proposal = RecipeProposal.model_validate(answer)
    if preview:
        preview.write_bytes(b64decode(proposal.preview))
    if out:
        write_json(out, proposal.recipe)
        echo(f"Wrote {out}.")
    elif not preview or confirm(f"Look at {preview}. Store this recipe?"):
        daemon.call("PUT", path, proposal.recipe.model_dump())
        echo(f"Stored the recipe of {slot}.")


@calibrate.command()
def trackers(url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Bind each tracker to the gripper that it is mounted on."""
    _ask("Lay one gripper down in the headset's view. Keep turning the other to and fro")
    answer = Connection(url, token).post("/calibration/trackers")
    for side, gripper in Calibration.model_validate(answer).grippers.items():
        echo(f"{gripper.tracker} is on the {side} gripper.")


@calibrate.command()
def sharpness(side: Gripper, url: DaemonUrl = DEFAULT_URL, token: Token = None) -> None:
    """Store how sharp a wrist camera is, so that a blurred take is flagged."""
    _ask(f"Clean the {side} wrist camera's lens, and point it at the lit workplace")
    answer = Connection(url, token).post(f"/calibration/sharpness/{side}")
    baseline = Calibration.model_validate(answer).grippers[side].sharpness_baseline
    echo(f"The baseline is {baseline}.")


@calibrate.command()
def latency(
    waved: Annotated[
        Waved, Argument(metavar="left|right|head", case_sensitive=False, help="What you will wave.")
    ],
    url: DaemonUrl = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Find how far a wrist camera, or the headset's eyes, lag the poses."""
    what = "your head" if waved is Waved.HEAD else f"the {waved} gripper"
    _ask(f"Facing a still scene, keep turning {what} left and right in an uneven rhythm")
    answer = Connection(url, token).post(f"/calibration/latency/{waved}")
    for slot, found in Latencies.model_validate(answer).cameras.items():
        echo(f"{slot} lags by {found.latency_ms:g} ms (correlation {found.correlation}).")


def _ask(instruction: str) -> None:
    prompt(f"{instruction}; press Enter", "", show_default=False, prompt_suffix=" ")


def _describe(lens: Fisheye) -> str:
    return f"fx {lens.fx:.1f}, fy {lens.fy:.1f}, cx {lens.cx:.1f}, cy {lens.cy:.1f}"


def _describe_width(gripper: GripperCalibration) -> str:
    if gripper.open_width_mm is None:
        return "not known while the gripper is not connected"
    if not gripper.open_width_measured:
        return f"{gripper.open_width_mm:g} mm, the maker's"
    makers_mm = gripper_geometry().open_width_mm
    return f"{gripper.open_width_mm:g} mm, measured (the maker's is {makers_mm:g})"


def _millimetres(typed: str) -> float:
    if number := MILLIMETRES.fullmatch(typed):
        return float(number[1].replace(",", "."))
    message = f"{typed.strip()}: give the width in millimetres; for 15 cm, give 150"
    raise InvalidInputError("invalid_option", message)


def _fit_live(daemon: Connection, side: Side, board: Lattice) -> LensFit:
    """Takes pictures until they are enough in number and variety."""
    echo("Show the board near each edge of the picture and in its middle, tilted in many ways.")
    views: list[BoardView] = []
    while True:
        _ask(f"Picture {len(views) + 1}: hold the board still")
        try:
            answer = daemon.post(f"/calibration/fisheye/{side}/view", **board.model_dump())
            views.append(BoardView.model_validate(answer))
            if len(views) >= MIN_VIEWS:
                return _store_lens(daemon, side, board, views)
        except UmiError as error:
            if error.code not in WORTH_MORE_VIEWS or len(views) == MAX_VIEWS:
                raise
            echo(error.message)


def _views_in(files: list[Path], board: Lattice) -> list[BoardView]:
    if len(files) > MAX_VIEWS:
        raise InvalidInputError("invalid_option", f"give at most {MAX_VIEWS} pictures")
    views = []
    for file in files:
        try:
            views.append(solvers.find_board(_read_picture(file), board))
        except UmiError as error:
            echo(f"Left out {file}: {error}", err=True)
    return views


def _store_lens(daemon: Connection, side: Side, board: Lattice, views: list[BoardView]) -> LensFit:
    if len({view.size for view in views}) > 1:
        raise InvalidInputError("invalid_option", "the pictures differ in size; give one size only")
    body = BoardViews(board=board, views=views).model_dump()
    return LensFit.model_validate(daemon.post(f"/calibration/fisheye/{side}", **body))


def _read_picture(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(MAX_PICTURE_BYTES)


def _marks(corners: str | None, pins: str | None) -> GelCorners | Lattice:
    if pins and not corners:
        return _lattice("--pins", pins)
    if not corners or pins:
        raise InvalidInputError("invalid_option", "give either --corners or --pins")
    numbers = corners.replace(",", " ").split()
    try:
        return GelCorners.model_validate(
            {"corners": [numbers[i : i + 2] for i in range(0, len(numbers), 2)]}
        )
    except ValidationError:
        message = f"--corners {corners}: give four X,Y pairs inside the picture"
        raise InvalidInputError("invalid_option", message) from None


def _lattice(option: str, text: str) -> Lattice:
    columns, _, rows = text.lower().partition("x")
    try:
        return Lattice.model_validate({"columns": columns, "rows": rows})
    except ValidationError as error:
        message = f"{option} {text}: give COLUMNSxROWS; {describe_invalid(error)}"
        raise InvalidInputError("invalid_option", message) from None
