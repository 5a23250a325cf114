import gzip
import json
import sys

import pytest

from tests.support.episodes import corrupt, label, write_episode
from tests.support.mcap_files import reference_messages
from umi_daemon.cli import main
from umi_daemon.model.episode import Discard


@pytest.fixture
def umi(monkeypatch, capsys, tmp_path):
    """Runs the command in `tmp_path`. Returns what it printed, or the line that it failed with."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["umi", *arguments])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or capsys.readouterr().out

    return run


@pytest.fixture
def take(tmp_path):
    options = {
        "marks": [(1, "lift", False)],
        "faults": [corrupt("cam_high", 1, 1.09)],
        "score": 0.2,
    }
    return write_episode(tmp_path / "take.mcap", "robot", id="abc", picture=label, **options)


def amend(path, **sidecar):
    path.with_suffix(".json").write_text(json.dumps({"episode_id": "abc"} | sidecar))


def test_inspect_describes_an_episode(umi, take):
    lines = [" ".join(line.split()) for line in umi("inspect", "take.mcap").splitlines()]
    assert {
        "Episode Kitchen / Cups / 0 (abc)",
        "Started 2027-01-15 08:00:00 UTC on test-backpack",
        "Duration 2.00 s",
        "Outcome saved",
        "Mark 1.00 s, failed (lift)",
        "Flag bad_frames (cam_high: 3 of 60 frames were incomplete, first at 1.0 s)",
        "/camera/cam_high/jpeg 60 30.0 0 3 0",
    } <= set(lines)


def test_inspect_gives_the_sidecar_the_last_word(umi, tmp_path):
    discard = Discard(reason="lease_expired")
    take = write_episode(tmp_path / "take.mcap", "robot", id="abc", marks=[1], discard=discard)
    assert "discarded after lease_expired" in umi("inspect", "take.mcap")
    review = {"verdict": "fail", "note": "spilt\x1b[2J"}
    amend(take, rescued=True, score=0, instruction="倒水", subtask_names=["pour"], review=review)
    told = json.loads(umi("inspect", "take.mcap", "--json"))
    assert (told["instruction"], told["score"], told["review"]) == ("倒水", 0, review)
    assert [flag["code"] for flag in told["flags"]] == ["rescued"]
    assert told["marks"] == [{"time_s": 1, "name": "pour", "succeeded": True}]
    assert told["header"]["instruction"] == "Put the cup on the saucer"
    shown = umi("inspect", "take.mcap")
    assert "rescued after lease_expired" in shown
    assert "fail (spilt [2J)" in shown


def test_inspect_points_a_cut_file_to_recover_which_mends_it(umi, take, tmp_path):
    cut = take.read_bytes()[:25_000]
    take.write_bytes(cut)
    assert "`umi recover`" in umi("inspect", "take.mcap")
    assert "discarded (file_cut)" in umi("recover", "take.mcap", "--out", "whole.mcap")
    told = json.loads(umi("inspect", "whole.mcap", "--json"))
    frames = reference_messages(tmp_path / "whole.mcap")["/camera/cam_high/jpeg"]
    assert told["counts"]["/camera/cam_high/jpeg"]["written"] == len(frames) > 0
    assert (told["discard"]["reason"], told["rescued"]) == ("file_cut", False)
    assert take.read_bytes() == cut
    assert sorted(path.name for path in tmp_path.iterdir()) == ["take.mcap", "whole.mcap"]


def test_recover_can_rescue_and_takes_the_review_along(umi, take):
    take.write_bytes(take.read_bytes()[:-1])
    amend(take, review={"verdict": "fail"})
    assert "rescued" in umi("recover", "take.mcap", "--out", "whole.mcap", "--rescue")
    told = json.loads(umi("inspect", "whole.mcap", "--json"))
    assert (told["rescued"], told["review"]["verdict"]) == (True, "fail")


def test_recover_says_when_nothing_was_wrong(umi, take):
    assert "keeps its result" in umi("recover", "take.mcap", "--out", "copy.mcap")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inspect absent.mcap", "absent.mcap: No such file or directory"),
        ("inspect notes.json", "notes.json: not an MCAP file"),
        ("recover notes.json --out new.mcap", "notes.json: not an MCAP file"),
        ("recover take.mcap --out take.mcap", "take.mcap: already exists"),
        ("recover take.mcap --out absent/new.mcap", "absent: no such folder"),
        ("recover take.mcap --out notes.mcap --rescue", "notes.json: the sidecar's name is taken"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(umi, take, tmp_path, arguments, message):
    (tmp_path / "notes.json").write_text("{}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert umi(*arguments.split()).startswith(f"umi: {message}")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_with_a_zeroed_start_is_recovered_like_another_and_exported(umi, tmp_path):
    write_episode(tmp_path / "other.mcap", "robot", 0.5, number=7, picture=label)
    take = write_episode(tmp_path / "take.mcap", "robot")
    take.write_bytes(bytes(4096) + take.read_bytes()[4096:])
    assert "--like" in umi("recover", "take.mcap", "--out", "whole.mcap")
    said = umi("recover", "take.mcap", "--out", "whole.mcap", "--like", "other.mcap", "--rescue")
    assert "calibration are those of episode 7" in said
    assert "borrowed_calibration" in umi("inspect", "whole.mcap")
    umi("export", "whole.mcap", "--out", "dataset", "--no-cache")
    assert 56 <= json.loads((tmp_path / "dataset/meta/info.json").read_text())["total_frames"] < 60
    [ledger] = tmp_path.glob("dataset/meta/*.gz")
    assert b"those of episode 7" in gzip.decompress(ledger.read_bytes())
