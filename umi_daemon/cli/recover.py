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
    like: Annotated[
        Path | None,
        Option(help="An episode of the same task and rig, to lend what the file's start has lost."),
    ] = None,
) -> None:
    """Write a whole episode file from what is left of a cut or damaged one."""
    from umi_daemon.model.episode import Discard, DiscardReason, read_sidecar, sidecar_path
    from umi_daemon.model.files import write_json
    from umi_daemon.recording.lost_header import find_header
    from umi_daemon.recording.mcap_records import open_episode_file
    from umi_daemon.recording.repair import repair

    with open_episode_file(file) as source:
        header = find_header(source, file, like).header
    sidecar = read_sidecar(file, header.id)
    beside = sidecar_path(out)
    needs_sidecar = rescue or sidecar_path(file).exists()
    if needs_sidecar and (beside.exists() or beside == out):
        message = f"{beside}: the sidecar's name is taken; name a new file"
        raise ConflictError("output_exists", message)

    by_hand = Discard(reason=DiscardReason.FILE_CUT, detail="repaired by hand")
    result = repair(file, out, by_hand, like=like)
    rescued = sidecar.rescued or (rescue and result.discard is not None)
    if needs_sidecar:
        write_json(beside, sidecar.model_copy(update={"rescued": rescued, "copies": []}))

    samples = sum(count.written for count in result.counts.values())
    echo(f"Wrote {out}: {result.duration_s:.2f} s, {samples} samples")
    if header.borrowed:
        echo(f"The file's own description of the take is lost. {header.borrowed}.")
    if result.discard and result.discard.detail != by_hand.detail:
        echo(f"Noted in it: {result.discard.detail or result.discard.reason}.")
    if result.discard is None:
        echo("Every sample was sound, so it keeps its result.")
    elif rescued:
        echo(f"It is marked rescued after {result.discard.reason}.")
    else:
        echo(f"It is marked discarded ({result.discard.reason}); --rescue makes one that exports.")
