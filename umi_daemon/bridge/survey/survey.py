"""`--listen` and `--create`: shows what was heard, and creates the project that matches."""

from __future__ import annotations

import threading
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable

from umi_daemon.bridge.messages import BridgeError, Kind, Transport
from umi_daemon.bridge.routing.choices import Choices
from umi_daemon.bridge.routing.wiring import Robot, Wiring, listed
from umi_daemon.bridge.survey import creating
from umi_daemon.bridge.survey.advice import nothing_heard
from umi_daemon.bridge.survey.heard import Heard
from umi_daemon.bridge.survey.listening import listen
from umi_daemon.bridge.survey.proposal import Proposal
from umi_daemon.model.clock import Clock
from umi_daemon.model.robot_limits import MAX_FPS
from umi_daemon.model.terminal import counted

SECONDS, MAX_SECONDS = 3.0, 600


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("a new project")
    either = group.add_mutually_exclusive_group()
    either.add_argument("--listen", action="store_true", help="Show what is heard, and end")
    either.add_argument(
        "--create",
        metavar="NAME",
        type=_text,
        help="Create and select the project that matches what is heard, and feed it",
    )
    group.add_argument(
        "--instruction", metavar="TEXT", type=_text, help="What the robot does in the new task"
    )
    group.add_argument(
        "--seconds", type=_seconds, default=SECONDS, help=f"How long to listen ({SECONDS:g})"
    )
    group.add_argument("--fps", type=_fps, help="The dataset's rows a second (the cameras' rate)")


def check(options: Namespace) -> None:
    """An instruction that was passed over would leave the takes with another one."""
    if (options.instruction or options.fps) and not (options.create or options.listen):
        flag = "--instruction" if options.instruction else "--fps"
        raise BridgeError(f"{flag} needs --create NAME. Leave it out to feed the selected task.")


def run(
    transport: Transport,
    name: str,
    options: Namespace,
    clock: Clock,
    call: creating.Call,
    say: Callable[[str], None],
    stop: threading.Event,
) -> None:
    """`name` is the transport's. Nothing is created once `stop` is set."""
    choices = Choices.of(options).on(name)
    say(f"Listening for {options.seconds:g} s.")
    heard, problems = listen(transport, name, choices, options.seconds, clock, stop)
    if stop.is_set():
        return
    for problem in problems:
        say(problem)
    if not heard:
        raise BridgeError(nothing_heard(name))
    proposal = Proposal(heard, choices, name)
    for line in table(proposal):
        say(line)
    for each in heard:
        if each.lost and proposal.uses[each.topic]:
            say(f"{each.topic} lost {counted(each.lost, 'message')}. {each.problem}")
    if not options.create and proposal.refusals:
        say(" ".join(proposal.refusals))
        return
    robot = proposal.robot(options.create or "robot", options.fps)
    Wiring(robot, choices, name)  # a flag that does not fit must not leave a project behind
    if not options.create:
        say(f"A project for this would have {summary(robot)} Make it with --create NAME.")
        return
    project, is_new = creating.project_for(call, options.create, robot, choices, options.fps)
    task = creating.select_task(call, project, options.instruction)
    did = "Created" if is_new else "Using"
    say(f"{did} the project {project['name']}, with {summary(project['settings']['robot'])}")
    say(f"Selected the task {task['name']}, whose instruction is: {task['instruction']}")


def table(proposal: Proposal) -> list[str]:
    rows = [("Topic", "Kind", "Rate", "Holds", "Used as")]
    for topic, heard in proposal.heard.items():
        rate = f"{heard.hz:.0f} Hz" if heard.hz >= 1 else "-" if heard.is_silent else "rare"
        reason = proposal.reasons.get(topic, "it is not known")
        use = "; ".join(proposal.uses[topic]) or f"nothing: {reason}"
        rows.append((topic, heard.kind.value, rate, _holds(heard), use))
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = []
    for row, names in zip(rows, [[], *(heard.names for heard in proposal.heard.values())]):
        lines.append("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
        if names:
            lines.append(f"    {listed(names, 32)}")
    return lines


def summary(robot: Robot) -> str:
    arms = (f"{arm} ({counted(len(joints), 'joint')})" for arm, joints in robot["arms"].items())
    action = "the joint commands" if robot["columns"].get("action_qpos") else "the tool commands"
    if robot["action_source"] != "command":
        action = "the next row's state, as it has no commands for an arm"
    return (
        f"{listed(arms)}, {counted(len(robot['cameras']), 'camera')} and {robot['fps']} rows a "
        f"second. Its actions are {action}."
    )


def _holds(heard: Heard) -> str:
    if heard.kind is Kind.PICTURE:
        return " ".join(filter(None, ["x".join(map(str, heard.size or ())), heard.encoding]))
    if heard.names:
        return counted(len(heard.names), "joint")
    return counted(len(heard.values), "value") if heard.values else ""


def _text(typed: str) -> str:
    if not typed.strip():
        raise ArgumentTypeError("it must not be empty")
    return typed.strip()


def _seconds(typed: str) -> float:
    if not (typed.replace(".", "", 1).isdecimal() and 0 < float(typed) <= MAX_SECONDS):
        raise ArgumentTypeError(f"give a number over 0 and up to {MAX_SECONDS}, not {typed!r}")
    return float(typed)


def _fps(typed: str) -> int:
    if not (typed.isdecimal() and 1 <= int(typed) <= MAX_FPS):
        raise ArgumentTypeError(f"give a whole number from 1 to {MAX_FPS}, not {typed!r}")
    return int(typed)
