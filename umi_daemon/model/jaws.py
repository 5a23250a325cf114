"""The angles that healthy jaws can show. The maker expects no particular travel."""

import math

from umi_daemon.model.text import Text

# Slop and drift leave closed jaws up to 0.10 rad from their zero, which is itself good to 0.01.
LOWEST_ANGLE_RAD = -0.12
# The open stop has its slop too. The maker's example reads 0.14 rad beyond its travel.
BEYOND_TRAVEL_RAD = 0.15
# Less is the slop of jaws that stayed shut, and more cannot be told from turning the other way.
POSSIBLE_TRAVEL_RAD = (0.25, math.pi)
# The 1.149 to 1.159 that the maker measured, with the slop. It gives only a notice.
USUAL_TRAVEL_RAD = (1.0, 1.3)


def highest_angle_rad(travel_rad: float | None) -> float:
    return travel_rad + BEYOND_TRAVEL_RAD if travel_rad else math.inf


def is_a_travel(angle_rad: float) -> bool:
    low, high = POSSIBLE_TRAVEL_RAD
    return low <= angle_rad <= high


def travel_notice(travel_rad: float | None) -> str:
    low, high = USUAL_TRAVEL_RAD
    if travel_rad is None or low <= travel_rad <= high:
        return ""
    message = Text(
        "A travel of {travel_rad:.2f} rad is unusual, as most grippers have about 1.15. "
        "Calibrate the jaws again unless they read 100% just as they reach their open stop."
    )
    return message.format(travel_rad=travel_rad)
