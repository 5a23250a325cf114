"""A wrist camera is undistorted with another lens's values only if the user asks for that."""

from dataclasses import replace

import pytest

from tests.support.datasets import export, meta, only
from tests.support.episodes import LENS, alter, make_header, write_episode
from umi_daemon.export.plan.cameras import unblocked, video_specs
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.model.calibration import default_fisheye
from umi_daemon.model.errors import ConflictError, InvalidInputError

WRIST = "left_wrist"
UNDISTORTED = {"undistort_wrist": True}
SUPPLIED = LENS.model_copy(update={"fx": 230.0})
TYPICAL = default_fisheye()


def write_take(folder, number=0, **record):
    header = make_header(settings=UNDISTORTED, cameras={WRIST: record}, number=number)
    return write_episode(folder / f"{number}.mcap", seconds=0.2, header=header)


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"fisheye": None}, "no lens calibration;"),
        ({"fisheye": default_fisheye()}, "only the maker's typical values"),
        ({"fisheye": None, "fisheye_source": "other_size"}, "another picture size"),
    ],
)
def test_a_camera_without_its_own_lens_blocks_and_names_the_ways_out(tmp_path, out, record, words):
    with pytest.raises(InvalidInputError, match=f"{words}.*--raw-wrist.*--reference-lens") as error:
        export([write_take(tmp_path, **record)], out)
    assert error.value.code == "missing_lens_calibration" and not out.exists()


@pytest.mark.parametrize(
    ("recorded", "options", "source", "lens", "words"),
    [
        (LENS, {"lenses": {"*": SUPPLIED}}, "own", LENS, "its own calibration"),
        (None, {"lenses": {"cam-LEFT_wrist": SUPPLIED}}, "supplied", SUPPLIED, "a calibration"),
        (None, {"reference_lens": True}, "reference", default_fisheye(), "the maker's typical"),
        (None, {"lenses": {"*": TYPICAL}}, "reference", TYPICAL, "the maker's typical"),
        (None, {"raw_wrist": True}, None, None, "none"),
    ],
)
def test_the_dataset_says_whose_lens_was_used(
    tmp_path, out, recorded, options, source, lens, words
):
    summary = export([write_take(tmp_path, fisheye=recorded)], out, **only(WRIST), **options)
    used = meta(out, "xumi_collection_devices")["exports"]["export_0"][WRIST]
    assert used.get("fisheye_source") == source
    assert used.get("fisheye") == (lens and lens.model_dump(mode="json"))
    info = meta(out)["features"][f"observation.images.{WRIST}"]["info"]
    assert info["taccap.rectified"] == bool(lens)
    assert f"| `{WRIST}` | unknown | {words}" in (out / "README.md").read_text()
    assert ("reference_lens" in [each.code for each in summary.notices]) == (source == "reference")


def test_a_supplied_lens_for_another_picture_size_is_refused(tmp_path, out):
    wide = SUPPLIED.model_copy(update={"cx": 960.0, "cy": 540.0})
    with pytest.raises(InvalidInputError, match=r"centre at \(960, 540\).*640x480"):
        export([write_take(tmp_path, fisheye=None)], out, lenses={"*": wide})


def test_a_take_with_a_wrong_jaw_zero_stops_no_other_even_without_its_lens(tmp_path, out):
    header = make_header(settings=UNDISTORTED, cameras={WRIST: {"fisheye": None}}, number=1)
    low = alter("left_encoder", lambda sample: replace(sample, angle_rad=-0.13))
    wrong = write_episode(tmp_path / "1.mcap", seconds=0.2, header=header, faults=[low])
    summary = export([write_take(tmp_path), wrong], out, **only(WRIST))
    assert [(take.label, take.episodes) for take in summary.takes] == [
        ("Cups #0", 1),
        ("Cups #1", 0),
    ]
    assert {"nothing_left", "jaw_zero"} <= {notice.code for notice in summary.notices}


def test_a_lens_that_is_supplied_later_replaces_the_reference_in_an_earlier_export(tmp_path, out):
    takes = [write_take(tmp_path, number, fisheye=None) for number in range(2)]
    export(takes[:1], out, **only(WRIST), reference_lens=True)
    with pytest.raises(ConflictError, match=r"another lens than is chosen now.*Cups #0"):
        export(takes[1:], out, **only(WRIST), lenses={"*": SUPPLIED})
    assert export(takes, out, **only(WRIST), lenses={"*": SUPPLIED}).kept_episodes == 0
    (used,) = meta(out, "xumi_collection_devices")["exports"].values()
    assert used[WRIST]["fisheye"]["fx"] == SUPPLIED.fx


def test_playback_shows_raw_only_the_kind_of_camera_that_lacks_its_calibration():
    def rectified(**cameras):
        header = make_header(settings=UNDISTORTED, cameras=cameras)
        specs = video_specs(header, unblocked(header, ExportOptions()))
        return {spec.rectification for spec in specs.values()} - {None}

    assert rectified() == {"fisheye", "tactile"}
    assert rectified(left_wrist={"fisheye": None}) == {"tactile"}
    assert rectified(left_tactile_left={"tactile_recipe": None}) == {"fisheye"}
