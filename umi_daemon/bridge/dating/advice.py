"""What a person is told where arrivals alone cannot settle a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from umi_daemon.bridge.dating.tracks import DELAYS, SPEED_REVIEWS, Track
from umi_daemon.model.clock import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.envelope import STEP_NS

UNCLEAR_NS = 3 * SECOND_NS  # less may be a delay, or a clock that is a little off
REAL_TIME_WITHIN = 0.03
TAKEN_FOR_DELAY = "That is taken for a delay. If two computers stamp them, synchronise the two."
TAKEN_FOR_CLOCK = "That is taken for another clock. If it is a delay, they are dated so much late."
QUEUED = (
    "The messages of {} come over a second late. They are dated by their stamps, but the end of a "
    "take may lack them. Check its sender and the network."
)
GUESSED = (
    "The pictures of {} and the joints are not stamped by one clock, so the pictures are dated "
    "late by their time on the way. Stamp both by one clock."
)
OUT_OF_ORDER = "Messages come out of order. Check their sender and the network."
UNDATED = (
    "Messages came late, and have no stamp of a steady clock to date them. Check the network and "
    "the bridge's machine, or publish /clock from a simulator."
)


def advice(ranked: Sequence[Track]) -> Iterator[tuple[str, str]]:
    """Sentences, each with its subject. The most trusted track comes first."""
    for track in ranked:
        if track.root is track and not track.line and len(track.speeds) == SPEED_REVIEWS:
            yield from _on_speed(track)
        if track.line and ranked[0].line:
            yield from _on_lag(track, ranked[0])


def _on_lag(track: Track, other: Track) -> Iterator[tuple[str, str]]:
    """Arrivals cannot tell a long delay from a clock that is behind, so a person must."""
    if track.at(track.stamps[-1]) < other.at(track.stamps[-1]):
        track, other = other, track
    lag_ns = track.at(track.stamps[-1]) - other.at(track.stamps[-1])
    is_shared = track.root is other.root
    if (DELAYS[track.role].usual_ns if is_shared else STEP_NS) < lag_ns < UNCLEAR_NS:
        sentence = (
            f"The stamps of {track.topic} are {lag_ns // MILLISECOND_NS} ms older on arrival than "
            f"those of {other.topic}. {TAKEN_FOR_DELAY if is_shared else TAKEN_FOR_CLOCK}"
        )
        yield sentence, f"lag {track.topic} {is_shared}"


def _on_speed(track: Track) -> Iterator[tuple[str, str]]:
    speed = median(track.speeds)  # which a pause does not move, as jitter does not the mean
    if min(abs(speed - 1), abs(fmean(track.speeds) - 1)) > REAL_TIME_WITHIN:
        sentence = (
            f"The clock of {track.topic} runs at {speed:.2f} times real time. A dataset shows "
            f"real seconds, so its motion will be {'slower' if speed < 1 else 'faster'} than "
            "it was simulated. Run the simulation in real time. If this is no simulation, the "
            "network or this machine cannot keep up."
        )
        yield sentence, f"speed {speed < 1}"
