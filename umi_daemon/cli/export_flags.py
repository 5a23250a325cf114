"""The export's options as flags, for `umi export` and `umi upload`."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import JsonValue, RootModel, ValidationError
from typer import Option

from umi_daemon.cli.arm_flags import arm_flags
from umi_daemon.cli.corrections import CalibrationFlag, CalibrationOfFlag, read_corrections
from umi_daemon.cli.flags import flag_for, validated, with_fields, with_groups
from umi_daemon.cli.paths import typed_path
from umi_daemon.export.plan.options import ANY_SENSOR, ExportOptions
from umi_daemon.model.arm import ArmOptions
from umi_daemon.model.base import Model
from umi_daemon.model.calibration import Fisheye, TactileRecipe
from umi_daemon.model.errors import describe_invalid, invalid_file
from umi_daemon.model.files import read_json

# The other options are flags as they are.
PARSED_BY_HAND = (
    *("recipes", "lenses", "cameras", "without_cameras", "corrections"),
    *ArmOptions.model_fields,
)
SPELLINGS = {"license": ("--license", "--licence")}

M = TypeVar("M", bound=Model)
Chosen = dict[str, Any]
OptionsFile = Annotated[Path | None, Option(metavar="FILE", help="Export options, as JSON.")]
_TypedOptions = RootModel[dict[str, JsonValue]]


@with_groups(arm=arm_flags)
@with_fields(
    flag_for(name, field, *SPELLINGS.get(name, ()))
    for name, field in ExportOptions.model_fields.items()
    if name not in PARSED_BY_HAND
)
def export_flags(
    cameras: Annotated[
        list[str] | None,
        Option(
            "--cameras",
            "--camera",
            metavar="SLOT",
            help="Keep only these: slots, or the groups wrist, tactile and head, with commas. By "
            "default all, or the trainer's.",
        ),
    ] = None,
    without_camera: Annotated[
        list[str] | None, Option(metavar="SLOT", help="Leave this camera or group out.")
    ] = None,
    recipe: Annotated[
        list[str] | None,
        Option(
            metavar="[SENSOR=]PATH",
            help="For tactile sensors recorded without a recipe: one file for all, a file for "
            "one serial or slot, or a folder of SERIAL.json files.",
        ),
    ] = None,
    lens: Annotated[
        list[str] | None,
        Option(
            metavar="[CAMERA=]PATH",
            help="For wrist cameras recorded without their own lens calibration: files as for "
            "--recipe, with fx, fy, cx, cy and k.",
        ),
    ] = None,
    calibration: CalibrationFlag = None,
    calibration_of: CalibrationOfFlag = None,
    *,
    arm: Chosen,
    **fields: Any,
) -> Chosen:
    """The options that differ from their defaults."""
    fields |= arm | {
        "recipes": _read_supplied(recipe or [], TactileRecipe),
        "lenses": _read_supplied(lens or [], Fisheye),
        "cameras": cameras or [],
        "without_cameras": without_camera or [],
        "corrections": read_corrections(calibration, calibration_of),
    }
    known = ExportOptions.model_fields
    return {name: value for name, value in fields.items() if value != known[name].default}


def export_options(file: Path | None = None, **flags: object) -> ExportOptions:
    """The flags are laid over the file. Only together need they make sense."""
    given = {name: value for name, value in flags.items() if value is not None}
    if not file:
        return validated(ExportOptions, **given)
    try:
        return ExportOptions.model_validate(read_json(file, _TypedOptions).root | given)
    except ValidationError as error:
        raise invalid_file(file, describe_invalid(error)) from None


def _read_supplied(arguments: list[str], model: type[M]) -> dict[str, M]:
    files: dict[str, Path] = {}
    for argument in arguments:
        path = typed_path(argument)
        if path.is_dir():
            files |= {file.stem: file for file in path.glob("[!.]*.[jJ][sS][oO][nN]")}
        elif path.exists() or "=" not in argument:
            files[ANY_SENSOR] = path
        else:
            sensor, name = argument.split("=", 1)
            files[sensor] = typed_path(name.strip())
    return {sensor: read_json(file, model) for sensor, file in files.items()}
