"""`umi recover`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from umi_daemon.model.errors import ConflictError


def recover(
    file: Annotated[Path, Argument(help="A cut or damaged episode file. It is left as it is.")],
    out: Annotated[Path, Option(help="The new file to write.")],
    rescue: Annotated[
        bool, Option("--rescue", help="Also mark it rescued, so that it can be exported.")
    ] = False,
) -> None:
    """Write a whole episode file from what is left of a cut or damaged one."""
    from umi_daemon.model.episode import Discard, DiscardReason, read_sidecar, sidecar_path
    from umi_daemon.model.files import write_json
    from umi_daemon.recording.records import open_episode_file, read_header
    from umi_daemon.recording.repair import repair

    with open_episode_file(file) as source:
        header, _ = read_header(source, str(file))
    sidecar = read_sidecar(file, header.id)
    beside = sidecar_path(out)
    needs_sidecar = rescue or sidecar_path(file).exists()
    if needs_sidecar and (beside.exists() or beside == out):
        raise ConflictError(
            "output_exists", f"{beside}: the sidecar's name is taken; name a new file"
        )

    result = repair(file, out, Discard(reason=DiscardReason.FILE_CUT, detail="repaired by hand"))
    rescued = sidecar.rescued or (rescue and result.discard is not None)
    if needs_sidecar:
        write_json(beside, sidecar.model_copy(update={"rescued": rescued, "copies": []}))

    samples = sum(count.written for count in result.counts.values())
    echo(f"Wrote {out}: {result.duration_s:.2f} s, {samples} samples")
    if result.discard is None:
        echo("Every sample was sound, so it keeps its result.")
    elif rescued:
        echo(f"It is marked rescued after {result.discard.reason}.")
    else:
        echo(f"It is marked discarded ({result.discard.reason}); --rescue makes one that exports.")
