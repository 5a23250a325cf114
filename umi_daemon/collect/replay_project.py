"""The project and the task that a replay records into."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from urllib.parse import quote, urlsplit

from umi_daemon.client.connection import Connection, Json
from umi_daemon.collect.cameras import LOOPBACK, ReplayCamera, addresses, serve_cameras
from umi_daemon.collect.lerobot.names import ONE_ARM, arms_of, as_name, quoted
from umi_daemon.collect.lerobot.source import SourceEpisode
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import ActionSource, RobotSchema

LONGEST_TAKE_MINUTES = 120  # the most that a project allows


def declaration(source: SourceEpisode, port: int = 0) -> RobotSchema:
    cameras = {}
    for name, address in addresses(source.cameras, port).items():
        width, height = source.cameras[name].size
        cameras[name] = {"source": address, "width": width, "height": height, "fps": source.fps}
    columns = dict.fromkeys(RobotStream) | source.columns
    names = {stream: vectors.names for stream, vectors in source.streams.items()}
    if not source.has_actions:
        # These commands reach no dataset. They only mark the first row, where a take's rows begin.
        columns[RobotStream.ACTION_QPOS] = "action"
        names[RobotStream.ACTION_QPOS] = names[RobotStream.QPOS]
    return RobotSchema.model_validate(
        {
            "robot_type": source.robot_type,
            "fps": source.fps,
            "arms": arms_of(names[RobotStream.QPOS]),
            "cameras": cameras,
            "columns": columns,
            "names": names,
            "min_episode_frames": 1,
            "action_source": "command" if source.has_actions else "next_state",
            "replay_of": source.fingerprint,
        }
    )


class Destination:
    """Finds or makes the project and its task, and serves the cameras where they are expected."""

    def __init__(
        self,
        daemon: Connection,
        source: SourceEpisode,
        cameras: dict[str, ReplayCamera],
        cleanup: ExitStack,
    ) -> None:
        self._daemon = daemon
        self._source = source
        self._ours = declaration(source)
        self._cameras = cameras
        self._cleanup = cleanup

    def own(self) -> tuple[Json, Json]:
        """The project that was made for this very dataset, whatever it is called by now."""
        source, projects = self._source, list(self._daemon.items("/projects"))
        project = next(filter(self._is_ours, projects), None)
        if project:
            self._serve_for(project)
        else:
            suffixes = (f" ({n})" if n > 1 else "" for n in itertools.count(1))
            names = (as_name(f"Replay of {source.dataset_name}", each) for each in suffixes)
            project = self._daemon.post(
                "/projects",
                name=next(name for name in names if all(name != p["name"] for p in projects)),
                capture_mode="robot",
                max_take_minutes=LONGEST_TAKE_MINUTES,
                robot=declaration(source, self._serve(source.cameras)).model_dump(mode="json"),
            )
        path, name = f"/projects/{project['id']}/tasks", f"episode-{source.index}"
        task = next((task for task in self._daemon.items(path) if task["name"] == name), None)
        return project, task or self._daemon.post(path, name=name, instruction=source.texts[0])

    def chosen(self, task_id: str) -> tuple[Json, Json]:
        task = self._daemon.get(f"/tasks/{task_id}")
        project = self._daemon.get(f"/projects/{task['project_id']}")
        robot = robot_of(project)
        if problem := next(_misfits(robot, self._ours), "") if robot else "is no robot's":
            advice = "leave out --task, and the replay makes a project that fits"
            message = f"project {project['name']} {problem}; {advice}"
            raise InvalidInputError("wrong_project", message)
        self._serve_for(project)
        return project, task

    def changes(self, project: Json, task: Json) -> Iterator[str]:
        """What a take there loses, beyond the source's own notes."""
        if task["instruction"] != self._source.texts[0]:
            yield f"the instruction is the task's own: {task['instruction']!r}"
        robot = robot_of(project)
        assert robot
        if lacking := [name for name in self._cameras if name not in robot.cameras]:
            yield f"left out, as the project has no such camera: {quoted(lacking)}"
        for stream, vectors in self._source.streams.items():
            if stream not in robot.streams:
                yield f"left out, as the project has no {stream}: {quoted(vectors.keys)}"
            elif (names := robot.value_names(stream)) != vectors.names:
                yield f"the values of {vectors.keys[0]!r} get the project's names: {names}"
        if not robot.replay_of:
            yield (
                "an export of this project may change the sign of a quaternion, refuses actions "
                "that equal the state, and may lose rows if the machine is busy; leave out --task "
                "to keep those"
            )

    def _is_ours(self, project: Json) -> bool:
        robot, same = robot_of(project), {"replay_of", "names", "columns"}
        if not robot or robot.model_dump(include=same) != self._ours.model_dump(include=same):
            return False
        return robot.cameras.keys() == self._cameras.keys() and not any(_misfits(robot, self._ours))

    def _serve(self, names: Iterable[str], port: int = 0) -> int:
        return serve_cameras({name: self._cameras[name] for name in names}, port, self._cleanup)

    def _serve_for(self, project: Json) -> None:
        """If another program has taken the project's port, its cameras move to a free one."""
        if not (cameras := project["settings"]["robot"]["cameras"]):
            return
        try:
            port = self._serve(cameras, urlsplit(next(iter(cameras.values()))["source"]).port or 0)
        except ConflictError:
            port = self._serve(cameras)
        for name, address in addresses(cameras, port).items():
            if address != cameras[name]["source"]:
                path = f"/projects/{project['id']}/cameras/{quote(name)}"
                self._daemon.call("PUT", path, {"source": address})


def robot_of(project: Json) -> RobotSchema | None:
    robot = project["settings"]["robot"]
    return RobotSchema.model_validate(robot) if robot else None


def wanted_columns(daemon: Connection, task_id: str) -> dict[RobotStream, str]:
    """A project that is not a replay's own says by their names which columns belong in it."""
    project_id = daemon.get(f"/tasks/{task_id}")["project_id"]
    robot = robot_of(daemon.get(f"/projects/{project_id}"))
    return robot.streams if robot and not robot.replay_of else {}


def _misfits(theirs: RobotSchema, ours: RobotSchema) -> Iterator[str]:
    """Why a project cannot take the replay. It may lack some cameras, and the end effector."""
    if theirs.fps != ours.fps:
        yield f"has {theirs.fps} rows a second, where the replay has {ours.fps}"
    if _actions(theirs) != _actions(ours):
        yield f"takes its actions from {_actions(theirs)}, but the replay from {_actions(ours)}"
    for trait, of in TRAITS.items():
        if not of(theirs).items() <= of(ours).items():
            yield f"has other {trait}: {of(theirs)}, where the replay has {of(ours)}"
    joints = theirs.value_names(RobotStream.QPOS)
    is_numbered = joints == [f"{ONE_ARM}.j{number}" for number in range(len(joints))]
    if not (is_numbered or theirs.arms == ours.arms or joints == ours.names[RobotStream.QPOS]):
        yield f"has other joints: {theirs.arms}, where the replay has {ours.arms}"
    for stream in theirs.names.keys() & ours.names.keys():
        if (names := theirs.names[stream]) != ours.names[stream]:
            yield f"has other names in {stream}: {names}, where the replay has {ours.names[stream]}"
    for name, camera in theirs.cameras.items():
        if not camera.source.startswith(f"http://{LOOPBACK}:"):
            yield f"takes the pictures of {name} from a camera of its own"


def _actions(robot: RobotSchema) -> str:
    commanded = robot.action_source is ActionSource.COMMAND
    return str(robot.command_stream) if commanded else "the next state"


TRAITS: dict[str, Callable[[RobotSchema], dict[str, object]]] = {
    "numbers of values": lambda robot: {s.value: len(robot.value_names(s)) for s in robot.streams},
    "cameras": lambda robot: {name: camera.size for name, camera in robot.cameras.items()},
}
