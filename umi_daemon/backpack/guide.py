"""The operator's guide: voice prompts and LED patterns, from the tables that drive them."""

from umi_daemon.control.lights import LEGEND
from umi_daemon.control.messages import Prompt
from umi_daemon.model.base import Model
from umi_daemon.model.text import LANGUAGES, Language


class LightStep(Model):
    rgb: tuple[int, int, int]
    blink_ms: int
    breathe_ms: int
    duration_ms: int  # 0 lasts as long as its cause


class Guide(Model):
    prompts: dict[str, dict[Language, str]]  # by name
    lights: dict[str, list[LightStep]]


def make_guide() -> Guide:
    return Guide(
        prompts={
            prompt.name.lower(): {each: prompt.value.within(each) for each in LANGUAGES}
            for prompt in Prompt
        },
        lights={
            name: [
                LightStep(
                    rgb=light.colour.value,
                    blink_ms=light.blink_ms,
                    breathe_ms=light.breathe_ms,
                    duration_ms=duration_ms,
                )
                for light, duration_ms in steps
            ]
            for name, steps in LEGEND.items()
        },
    )
