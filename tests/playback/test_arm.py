"""The target arm's stick figure over HTTP: it meets the drawn hands, and agrees with the flag."""

import math

import numpy as np
import pytest

from tests.cli.listed import takes
from tests.support.daemon import Daemon
from tests.support.datasets import transcoding_on_a_thread
from tests.support.episodes import drop, lose_tracking
from tests.support.pools import ThreadPool
from tests.support.reaching import moved, reach_out, save_take
from tests.support.target_arm import FLAG, FOLLOWS, caught_up, name_arm, unfollowed
from umi_daemon.model.arm import TOLERANCE_M
from umi_daemon.model.poses import Pose
from umi_daemon.model.slots import Body
from umi_daemon.playback import build_figures, kept, timeline

TRIM = {"start_s": 0.7, "end_s": 2.9}
GAP_S = (0.9, 1.2)


def walking(time_s):
    """So that a trim moves and turns the dataset's frame."""
    return Pose((0.05 * time_s, 0, 0), (0, 0, math.sin(0.05 * time_s), math.cos(0.05 * time_s)))


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daemon")
    with transcoding_on_a_thread(), Daemon(folder, speed=0, new_pool=ThreadPool) as daemon:
        faults = [moved(Body.HEAD, walking), lose_tracking("right_tracker", *GAP_S)]
        take = save_take(daemon.data_folder, *faults, reach_out(1.4, 2.7))
        headless = save_take(daemon.data_folder, drop("head"), seconds=0.4)
        daemon.start_daemon()
        daemon.take, daemon.headless = (f"/episodes/{each.id}" for each in (take, headless))
        yield daemon


@pytest.fixture
def daemon(stocked):
    name_arm(stocked, FOLLOWS)  # first, or an arm with no placement would begin a search
    stocked.call("PATCH", stocked.take, {"trim": None, "review": None})
    return stocked


def rows_in(spans_s):
    return {row for start, end in spans_s for row in range(round(start * 30), round(end * 30))}


def failing(arm, side):
    return rows_in(each["span_s"] for each in arm["troubles"] if each["side"] in (side, None))


def misses_m(arm, shown, side):
    """By row, wherever there is a figure: from its fingertips to the timeline's hand."""
    figures, hand = arm["arms"][side]["points"], shown["hands"][side]["positions"]
    return {
        round(time_s * 30): math.dist(figure[-1], position)
        for time_s, figure, position in zip(shown["times_s"], figures, hand, strict=True)
        if figure
    }


@pytest.mark.parametrize("trim", [None, TRIM])
def test_the_fingertips_meet_the_drawn_hand_wherever_the_arm_follows(daemon, trim):
    daemon.call("PATCH", daemon.take, {"trim": trim})
    arm, shown = daemon.get(f"{daemon.take}/arm"), daemon.get(f"{daemon.take}/timeline")
    assert arm["verdict"]["state"] == "cannot_follow"
    within = rows_in([(trim["start_s"], trim["end_s"] + 1 / 30) if trim else (0, 4)])
    gaps = [cut["span_s"] for cut in shown["usage"]["cuts"] if cut["stream"] == "right_tracker"]
    judged = rows_in(arm["judged_spans_s"])
    assert judged == within & rows_in([(0, shown["duration_s"])]) - rows_in(gaps)
    assert len(rows_in(gaps)) >= 9
    for side in ("left", "right"):
        misses = misses_m(arm, shown, side)
        assert misses.keys() == judged
        assert max(misses[row] for row in judged - failing(arm, side)) < TOLERANCE_M
    assert max(misses_m(arm, shown, "left").values()) > 0.05
    assert failing(arm, "left") < rows_in([(1.4, 2.7)]) and not failing(arm, "right")

    figure = arm["arms"]["left"]
    shoulder = next(filter(None, figure["points"]))[1]
    assert np.subtract(shoulder, figure["base_position"]) == pytest.approx([0, 0, 0.1625], abs=1e-3)
    has_moved = math.dist(figure["base_position"], FOLLOWS["base"]["left"][:3]) > 0.02
    assert has_moved == bool(trim)


@pytest.mark.parametrize("trim", [None, TRIM])
def test_the_failing_stretches_are_those_of_the_flag(daemon, trim):
    daemon.call("PATCH", daemon.take, {"trim": trim})
    caught_up(daemon)
    flagged = [flag["spans_s"] for flag in unfollowed(daemon.get(f"{daemon.take}/timeline/markup"))]
    troubles, kinds = daemon.get(f"{daemon.take}/arm")["troubles"], {}
    for each in troubles:
        spans_s = kinds.setdefault((each["side"], each["reason"]), [])
        start_s, end_s = each["span_s"]
        is_near = spans_s and start_s - spans_s[-1][1] < 0.101  # which a flag shows as one
        spans_s.append((spans_s.pop()[0] if is_near else start_s, end_s))
    assert list(map(rows_in, flagged)) == list(map(rows_in, kinds.values()))
    reach = next(each for each in troubles if each["reason"] == "reach")
    assert reach["name"] == "Out of reach" and "the left hand" in reach["message"]


def test_thinning_keeps_every_failure(daemon, monkeypatch):
    whole = daemon.get(f"{daemon.take}/arm")
    monkeypatch.setattr(timeline, "MAX_POINTS", 3)
    monkeypatch.setattr(kept, "VERSIONS", ("thinned",))
    arm, shown = daemon.get(f"{daemon.take}/arm"), daemon.get(f"{daemon.take}/timeline")
    assert len(shown["times_s"]) == 3
    assert arm["troubles"] == whole["troubles"]
    assert max(misses_m(arm, shown, "right").values()) < TOLERANCE_M


def test_a_figure_is_kept_until_the_arm_or_its_placement_changes(daemon, monkeypatch):
    first, solved, follow = daemon.get(f"{daemon.take}/arm"), [], build_figures.follow
    monkeypatch.setattr(build_figures, "follow", lambda *of: solved.append(of) or follow(*of))
    daemon.call("PATCH", daemon.take, {"instruction": "Wave"})
    daemon.restart_daemon()
    assert daemon.get(f"{daemon.take}/arm") == first and not solved

    nearer = [0.3, 0.6, -0.275, 1, 0, 0, 0]
    name_arm(daemon, FOLLOWS | {"base": FOLLOWS["base"] | {"left": nearer}})
    assert daemon.get(f"{daemon.take}/arm")["arms"]["left"]["base_position"] == nearer[:3]
    name_arm(daemon, FOLLOWS | {"max_opening_mm": 20})
    assert "opening" in {each["reason"] for each in daemon.get(f"{daemon.take}/arm")["troubles"]}
    assert len(solved) == 2 and len([*daemon.data_dir.glob("prepared/*/figures-*")]) == 1


def test_a_take_is_only_said_to_be_followed_if_some_of_it_was_judged(daemon):
    def told(path=daemon.take):
        arm = daemon.get(f"{path}/arm")
        return arm["verdict"]["state"], len(arm["arms"])

    daemon.call("PATCH", daemon.take, {"trim": {"start_s": 0, "end_s": 1.4}})
    assert told() == ("follows", 2)
    assert told(daemon.headless) == ("not_judged", 0)
    assert (
        "no valid pose of the headset" in daemon.get(f"{daemon.headless}/arm")["verdict"]["message"]
    )
    daemon.call("DELETE", f"/projects/{daemon.project_id}/arm")
    assert told() == ("no_arm", 0)


def test_an_arm_has_no_figure_until_it_is_placed(daemon):
    failed = {"review": {"verdict": "fail"}}  # so that nothing is proposed from them
    for path in (daemon.take, daemon.headless):
        daemon.call("PATCH", path, failed)
    name_arm(daemon, {"robot": "piper"})
    arm = daemon.get(f"{daemon.take}/arm")
    assert (arm["verdict"]["state"], arm["arms"]) == ("no_placement", {})


def test_takes_are_chosen_by_the_flag_or_by_its_absence(daemon):
    caught_up(daemon)
    for option, path in (("flag", daemon.take), ("without_flag", daemon.headless)):
        number = daemon.get(path)["number"]
        listed = daemon.get(f"/tasks/{daemon.task_id}/episodes?{option}={FLAG}")["items"]
        assert [each["number"] for each in listed] == [number]
        flag = f"--{option.replace('_', '-')}"
        assert [each["number"] for each in takes(daemon.data_dir, flag, FLAG).values()] == [number]
