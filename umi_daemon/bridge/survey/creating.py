"""Creates the proposed project, or finds the one that an earlier run created."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from typing import Any, Protocol

from umi_daemon.bridge.messages import BridgeError
from umi_daemon.bridge.routing.choices import STATE_OF, WORDS, Choices
from umi_daemon.bridge.routing.wiring import Robot, Wiring, listed

PAGE = 500
MAX_TASK_NAME = 60  # a task allows 64, and a number may have to follow


class Call(Protocol):
    """Asks the daemon, under `/api/v1`. A refusal raises `BridgeError`."""

    def __call__(self, method: str, path: str, body: Any = None) -> Any: ...


def project_for(
    call: Call, name: str, robot: Robot, choices: Choices, fps: int | None
) -> tuple[Any, bool]:
    """With whether it is new. One of that name which does not fit is never replaced."""
    namesakes = [project for project in _items(call, "/projects") if project["name"] == name]
    if not namesakes:
        body = {"name": name, "capture_mode": "robot", "robot": robot}
        return call("POST", "/projects", body), True
    for project in reversed(namesakes):
        if not (found := differences(project["settings"].get("robot"), robot, choices, fps)):
            return project, False
    raise BridgeError(
        f"There is a project called {name}, and it differs from what was heard. {' '.join(found)} "
        "Choose another name, or select that project and leave out --create."
    )


def select_task(call: Call, project: Any, instruction: str | None) -> Any:
    """The task with that instruction, made if need be. With none, any task will do."""
    path = f"/projects/{project['id']}/tasks"
    tasks = list(_items(call, path))
    fitting = [task for task in tasks if instruction in (None, task["instruction"])]
    target = call("GET", "/status")["target"]
    selected = target and target["task"]["id"]
    if fitting:
        task = next((task for task in fitting if task["id"] == selected), fitting[-1])
    else:
        instruction = instruction or project["name"]
        stem = "-".join(re.findall("[a-z0-9]+", instruction.lower()))[:MAX_TASK_NAME] or "task"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = next(name for name in names if all(task["name"] != name for task in tasks))
        task = call("POST", path, {"name": name, "instruction": instruction})
    if task["id"] != selected:  # a bridge may be started again during a take
        call("PUT", "/target", {"task_id": task["id"]})
    return task


def differences(kept: Robot | None, heard: Robot, choices: Choices, fps: int | None) -> list[str]:
    """Measured rates vary, and commands may be silent just now, so neither counts."""
    if not kept:
        return ["It does not record a robot."]
    transport = heard["topics"]["transport"]
    try:
        old, new = Wiring(kept, choices, transport), Wiring(heard, Choices(), transport)
    except BridgeError as error:
        return [str(error)]
    found = [*_stream_differences(old, new), *_camera_differences(kept, heard, old, new)]
    if fps not in (None, kept["fps"]):
        found.insert(0, f"It has {kept['fps']} rows a second, not {fps}.")
    return found


def _stream_differences(old: Wiring, new: Wiring) -> Iterator[str]:
    for stream, words in WORDS.items():
        had, has = ({value.name for value in w.values.get(stream, [])} for w in (old, new))
        if has - had:
            yield f"It lacks the {words} of {listed(sorted(has - had))}."
        if had - has and stream not in STATE_OF:
            yield f"The {words} of {listed(sorted(had - has))} were not heard."
    fed = {
        (stream, topic, v.name) for (stream, topic), values in old.routes.items() for v in values
    }
    for (stream, topic), values in new.routes.items():
        declared = {value.name for value in old.values.get(stream, [])}
        if any(v.name in declared and (stream, topic, v.name) not in fed for v in values):
            yield f"It does not take its {WORDS[stream]} from {topic}."


def _camera_differences(kept: Robot, heard: Robot, old: Wiring, new: Wiring) -> Iterator[str]:
    for name, camera in heard["cameras"].items():
        if name not in old.cameras:
            yield f"It lacks the camera {name}."
        elif _size(kept["cameras"][name]) != _size(camera):
            yield f"Its camera {name} is {_size(kept['cameras'][name])}, not {_size(camera)}."
        elif old.cameras[name] != new.cameras[name]:
            yield f"It does not take the camera {name} from {new.cameras[name]}."
    for name in old.cameras:
        if name not in new.cameras:
            yield f"Its camera {name} was not heard."


def _size(camera: Any) -> str:
    return f"{camera['width']}x{camera['height']}"


def _items(call: Call, path: str) -> Iterator[Any]:
    for offset in count(0, PAGE):
        page = call("GET", f"{path}?limit={PAGE}&offset={offset}")
        yield from page["items"]
        if offset + PAGE >= page["total"]:
            return
