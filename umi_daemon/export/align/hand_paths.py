"""What a take asks of a robot. Fit, verdict, playback and export all get it here, and so agree."""

import numpy as np

from umi_daemon.deploy.forms.full import FullForm
from umi_daemon.deploy.poses import inverse
from umi_daemon.export.align.alignment import Alignment
from umi_daemon.export.align.cuts import find_gaps, hand_gaps
from umi_daemon.export.align.handheld import motion_at, origin_at, widths_of
from umi_daemon.export.align.smoothing import smoothed
from umi_daemon.export.align.table import Bools, Floats
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.model.base import SECOND_NS
from umi_daemon.recording.quality.gaps import sound_rows


def hand_paths(alignment: Alignment) -> HandPaths:
    """At each instant of `alignment.grid`, the TCPs as the full export has them."""
    streams, features = alignment.streams, alignment.features
    instants_ns = alignment.grid.instants_ns
    choices, fps = features.rows, streams.header.settings.fps
    if not len(instants_ns):  # all is trimmed off
        no_poses, no_widths = np.empty((0, 4, 4)), np.empty(0)
        nothing = dict.fromkeys(choices.hands, no_poses), dict.fromkeys(choices.hands, no_widths)
        return HandPaths(*nothing, np.empty(0, bool), fps)
    motion = motion_at(streams, FullForm(tuple(choices.hands)), instants_ns)[0]
    headless = choices.model_copy(update={"head": False})
    tracked = sound_rows(instants_ns, hand_gaps(streams, headless), 0)
    seen = inverse(frame_of(alignment))
    poses = {side: seen @ motion.poses[side] for side in choices.hands}
    if window := choices.smooth_ms * fps / 1000:
        # The full export smooths each stretch by itself, also where only a camera cuts.
        sound = sound_rows(instants_ns, find_gaps(streams, features, [], {}), 0)
        for side, path in poses.items():
            poses[side] = path.copy()
            for run in dict.fromkeys([*tracked, *sound]):
                poses[side][run] = smoothed(path[run], window)
    known = _known(tracked, len(instants_ns))
    start_s = int(instants_ns[0]) / SECOND_NS
    return HandPaths(poses, widths_of(motion, features), known, fps, start_s)


def frame_of(alignment: Alignment) -> Floats:
    """In the headset's world: the head at the take's first row, even if that row is cut."""
    streams, instants_ns = alignment.streams, alignment.grid.instants_ns
    ends = [gap for gap in find_gaps(streams, alignment.features, [], {}) if not gap.cuts]
    begun = sound_rows(instants_ns, ends, 1)
    return origin_at(streams, FullForm(()), instants_ns[begun[0].start if begun else 0])


def _known(tracked: list[range], instants: int) -> Bools:
    """A jump may fall between two instants. One is given up, so that no step leads across it."""
    known = np.zeros(instants, bool)
    for run in tracked:
        known[max(run.start - 1, 0)] = False
        known[run] = True
    return known
