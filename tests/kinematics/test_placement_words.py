import numpy as np
import pytest

from umi_daemon.kinematics.placement_words import placement_words
from umi_daemon.kinematics.transforms import shifted, transform_of, turned
from umi_daemon.model.arm import Placement, Robot, Stand
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text


def stand(position, *turns_deg):
    pose = shifted(position)
    for turn in turns_deg:
        pose = pose @ turned(np.radians(turn))
    return Stand(base=transform_of(pose), posture=[])


def words(one_base=False, **stands):
    placement = Placement(
        stands={Side(side): each for side, each in stands.items()},
        middle=(0.5, 0.0, -0.5),
        lowest_m=-0.6,
        takes=1,
    )
    return placement_words(Robot(name="arm", arms={}, one_base=one_base), placement)


def test_each_base_is_told_from_the_work_the_table_and_the_head():
    told = words(
        right=stand((0.9, -0.1, -0.6), (0, 0, 180)), left=stand((0.1, 0.5, -0.475), (0, 0, -30))
    )

    assert all(isinstance(each, Text) for each in told)
    landmarks, left, right, apart = told
    assert landmarks.endswith("the middle of the work on that table is 50 cm in front, 60 cm down.")
    assert left == (
        "The left arm's base stands upright. From the middle of the work, its centre is 40 cm "
        "towards the operator, 50 cm to the operator's left. Its mounting face is 12.5 cm above "
        "the table, so it needs a riser. Its X axis points 30° to the right of the way that the "
        "operator faces. From the operator's head, it is 10 cm in front, 50 cm to the left, "
        "47.5 cm down."
    )
    assert "40 cm away from the operator, 10 cm to the operator's right" in right
    assert "level with the table. Its X axis points against the way" in right
    assert apart == "The two bases are 100.8 cm apart, centre to centre."


@pytest.mark.parametrize(
    ("given", "phrases"),
    [
        (
            stand((0.5, 0, 0.2), (0, 0, 90), (180, 0, 0)),
            [
                "hangs upside down",
                "in line with the middle",
                "80 cm above the table.",
                "90° to the left",
            ],
        ),
        (
            stand((-0.1, 0, -0.8), (0, 30, 0)),
            [
                "tilted 30° from upright, and its Z axis leans the way",
                "falls by 30°",
                "20 cm below",
                "10 cm behind",
            ],
        ),
        (stand((1, 0, 0), (0, -90, 0)), ["tilted 90°", "leans against the way", "straight up"]),
    ],
)
def test_a_base_may_hang_or_be_tilted(given, phrases):
    _, base = words(left=given)
    assert [phrase for phrase in phrases if phrase not in base] == []


def test_a_few_millimetres_need_no_stand():
    assert "level with the table" in words(left=stand((0, 0, -0.603)))[1]


def test_the_arms_of_one_file_have_one_base():
    shared = stand((0, 0, -0.6))
    _, base = words(one_base=True, left=shared, right=shared)
    assert base.startswith("Both arms share one base, which is the URDF's root. The base stands")
