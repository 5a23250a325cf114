"""From a take's streams to its rows, without I/O. Raises if the take cannot be exported."""

import numpy as np

from umi_daemon.export.align.handheld import anchor_at, handheld_rows, hands_in_motion
from umi_daemon.export.align.robot import robot_grid, robot_rows
from umi_daemon.export.align.rows import Grid, Rows, even_instants, require_overlap
from umi_daemon.export.align.streams import Streams
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.sources import EpisodeFile, Piece
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import Body
from umi_daemon.recording.quality.gaps import Interval


def take_grid(source: EpisodeFile, streams: Streams, options: ExportOptions) -> Grid:
    """When the rows of the whole take fall, gaps and all."""
    header, fps = source.header, source.header.settings.fps
    cameras = {slot: frames["capture_ns"] for slot, frames in streams.cameras.items()}
    exported = {slot: stamps for slot, stamps in cameras.items() if options.keeps(slot)}
    for slot, stamps in exported.items():
        if not len(stamps):
            raise InvalidInputError("missing_camera", f"{slot} gave no good frame")
    if header.settings.robot:
        return robot_grid(source, streams, header.settings.robot, options)
    for body, poses in streams.poses.items():
        if not poses["usable"].any():
            code = "no_head_pose" if body is Body.HEAD else "no_tracker_pose"
            raise InvalidInputError(code, f"it has no valid {body} pose")
    motion = {str(body): p["capture_ns"][p["usable"]] for body, p in streams.poses.items()}
    motion |= {f"{side}_gripper": a["capture_ns"][a["good"]] for side, a in streams.angles.items()}
    # A stream that froze or lost its tracking did run, and is a matter for the gap rule.
    ran = {slot: np.union1d(stamps, streams.repeats_ns[slot]) for slot, stamps in exported.items()}
    require_overlap(
        ran | motion | {str(body): p["capture_ns"] for body, p in streams.poses.items()}
    )

    instants_ns = even_instants(cameras.values(), motion.values(), source.duration_ns, fps)
    kept = slice(None)
    if options.trim_idle:
        anchor = anchor_at(streams, instants_ns[0])
        whole = handheld_rows(streams, header, instants_ns, anchor, options.tcp_frame)
        kept = hands_in_motion(whole, fps)
    return Grid.of(instants_ns, kept, 1, Interval(0, source.duration_ns))


def align(piece: Piece, streams: Streams, options: ExportOptions, grid: Grid | None = None) -> Rows:
    """Gives the piece's rows as they are asked for. Only a plan's pieces are free of cuts."""
    source = piece.source
    grid = grid or take_grid(source, streams, options)
    rows = range(len(grid.times_ns)) if piece.rows is None else piece.rows
    if not 0 <= rows.start < rows.stop <= len(grid.times_ns):
        raise InvalidInputError("no_such_rows", f"it has no rows {piece.rows}")
    instants_ns = grid.instants_ns[rows.start : rows.stop + grid.lookahead]
    if robot := source.header.settings.robot:
        return robot_rows(source, streams, robot, options, instants_ns)
    origin_row = rows.start if piece.origin_row is None else piece.origin_row
    anchor = anchor_at(streams, grid.instants_ns[origin_row])
    return handheld_rows(streams, source.header, instants_ns, anchor, options.tcp_frame)
