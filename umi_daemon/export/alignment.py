"""From a take's streams to its rows, without I/O. Raises if the take cannot be exported."""

from umi_daemon.export.episodes import Piece
from umi_daemon.export.handheld import handheld_rows, hands_in_motion
from umi_daemon.export.options import ExportOptions
from umi_daemon.export.robot import robot_rows
from umi_daemon.export.rows import Rows, grid, require_overlap
from umi_daemon.export.streams import Streams
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.rig import Body


def align(piece: Piece, streams: Streams, options: ExportOptions) -> Rows:
    """A trimmed take, or a range of its rows, is anchored at its own first row."""
    header, fps = piece.source.header, piece.source.header.settings.fps
    cameras = {slot: frames["capture_ns"] for slot, frames in streams.cameras.items()}
    exported = {slot: stamps for slot, stamps in cameras.items() if options.keeps(slot)}
    for slot, stamps in exported.items():
        if not len(stamps):
            raise InvalidInputError("missing_camera", f"{slot} gave no good frame")
    if header.settings.robot:
        return robot_rows(piece, streams, header.settings.robot, options)
    for body, poses in streams.poses.items():
        if not poses["usable"].any():
            code = "no_head_pose" if body is Body.HEAD else "no_tracker_pose"
            raise InvalidInputError(code, f"it has no valid {body} pose")
    motion = {
        **{str(body): poses["capture_ns"] for body, poses in streams.poses.items()},
        **{f"{side}_gripper": angles["capture_ns"] for side, angles in streams.angles.items()},
    }
    require_overlap(exported | motion)

    duration_ns = round(piece.source.result.duration_s * SECOND_NS)
    instants_ns = grid((cameras | motion).values(), duration_ns, fps)
    if options.trim_idle:
        whole = handheld_rows(streams, header, instants_ns, options.tcp_frame)
        instants_ns = instants_ns[hands_in_motion(whole, fps)]
    if piece.rows is not None:
        if not 0 <= piece.rows.start < piece.rows.stop < len(instants_ns):
            raise InvalidInputError("no_such_rows", f"it has no rows {piece.rows}")
        instants_ns = instants_ns[piece.rows.start : piece.rows.stop + 1]
    return handheld_rows(streams, header, instants_ns, options.tcp_frame)
