"""The operator's guide: prompts, LED patterns and flags, from the tables that drive them."""

from umi_daemon.control.lights import LEGEND
from umi_daemon.control.messages import FLAGS, Prompt
from umi_daemon.model.base import Model
from umi_daemon.model.text import LANGUAGES, Language, Translated


class LightStep(Model):
    rgb: tuple[int, int, int]
    blink_ms: int
    breathe_ms: int
    duration_ms: int  # 0 lasts as long as its cause


class FlagHelp(Translated):
    name: str
    advice: str


class Guide(Model):
    prompts: dict[str, dict[Language, str]]  # by name
    lights: dict[str, list[LightStep]]
    flags: dict[str, FlagHelp]  # by code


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
        flags={code: FlagHelp(name=flag.name, advice=flag.advice) for code, flag in FLAGS.items()},
    )
