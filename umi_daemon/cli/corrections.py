"""The flags that give an export a later calibration: a backpack's folder, or a small file."""

from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from umi_daemon.export.plan.corrections import Corrections
from umi_daemon.model.calibration import default_tcp_offsets
from umi_daemon.model.errors import InvalidInputError, describe_invalid, invalid_file
from umi_daemon.model.files import read_json, read_toml
from umi_daemon.model.latency import BY_SLOT

CalibrationFlag = Annotated[
    Path | None,
    typer.Option(
        "--calibration",
        metavar="PATH",
        help="Use a later calibration in place of the recorded one: a backpack's calibration "
        "folder, or a TOML or JSON file with latencies_ms, lenses, recipes and tcp_offsets.",
    ),
]
CalibrationOfFlag = Annotated[
    str | None,
    typer.Option(
        "--calibration-of",
        metavar="BACKPACK",
        help="What --calibration names only by slot or side is for the takes of this device_id.",
    ),
]


def read_corrections(path: Path | None, backpack: str | None) -> Corrections | None:
    """From the two flags."""
    from umi_daemon.jobs.corrections import RIG_FILE

    if path is None:
        if backpack is not None:
            raise InvalidInputError("invalid_option", "--calibration-of: needs --calibration")
        return None
    path = path.parent if path.name.lower() == RIG_FILE and path.exists() else path
    if path.is_dir():
        fields = _of_folder(path, backpack)
    else:
        read = read_json if path.suffix.lower() == ".json" else read_toml
        fields = dict(read(path, Corrections))
    try:
        corrections = Corrections.model_validate(
            fields if backpack is None else fields | {"backpack": backpack}
        )
    except ValidationError as error:
        raise invalid_file(path, describe_invalid(error)) from None
    if not corrections.named:
        raise invalid_file(path, "holds no latency, lens, tactile recipe or TCP offset")
    return corrections


def _of_folder(folder: Path, backpack: str | None) -> dict[str, object]:
    """A folder does not say whose it is, so the user must, if any value in it has no serial."""
    from umi_daemon.jobs.corrections import RIG_FILE, stored_calibration

    rig, recipes = stored_calibration(folder)
    by_slot = [*rig.tcp_offsets, *rig.latencies_ms]
    by_slot += [name for name in rig.camera_latencies_ms if name.startswith(BY_SLOT)]
    if by_slot and backpack is None:
        raise invalid_file(
            folder,
            f"has values for {', '.join(by_slot)} that name no serial. Say whose takes they are "
            "for with --calibration-of and the device_id that `umi inspect` shows",
        )
    latencies_ms = rig.camera_latencies_ms | rig.latencies_ms
    is_one = latencies_ms or recipes or (folder / RIG_FILE).exists()
    offsets = default_tcp_offsets() | rig.tcp_offsets if backpack and is_one else {}
    return {
        "latencies_ms": {name.casefold(): ms for name, ms in latencies_ms.items()},
        "lenses": {name.casefold(): kept.fisheye for name, kept in rig.lenses.items()},
        "recipes": recipes,
        "tcp_offsets": offsets,
        "ignore_unmatched": True,
    }
