"""An episode file as `umi inspect` shows it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from umi_daemon.model.base import SECOND_NS, Model
from umi_daemon.model.edits import Place, Trim
from umi_daemon.model.episode import (
    Discard,
    EpisodeFacts,
    EpisodeHeader,
    Flag,
    RemoteCopy,
    Review,
    StreamCount,
    read_sidecar,
)
from umi_daemon.model.terminal import counted, printable
from umi_daemon.model.text import listed
from umi_daemon.recording.reader import EpisodeReader
from umi_daemon.recording.topics import robot_topic


class SubtaskEnd(Model):
    time_s: float
    name: str
    succeeded: bool


class Description(Model):
    """`header` is as it was recorded. In the rest, the sidecar has the last word."""

    file: str
    size_bytes: int
    id: str
    instruction: str
    duration_s: float
    discard: Discard | None
    rescued: bool
    flags: list[Flag]
    review: Review | None
    score: float | None
    place: Place  # where it belongs now
    moved: bool
    tags: list[str]
    trim: Trim | None  # in playback's seconds
    marks: list[SubtaskEnd]
    marks_edited: bool  # then they are in playback's seconds too, and not in the recording's
    last_subtask: str  # its name, as no mark ends it
    edits: list[list[str]]  # what each that can be undone has changed, oldest first
    copies: list[RemoteCopy]
    counts: dict[str, StreamCount]
    header: EpisodeHeader

    def lines(self) -> Iterator[str]:
        for label, fact in self._facts():
            yield f"{label:<12}{printable(fact)}"
        width = max(map(len, self.counts), default=0)
        yield f"\n{'Topic':<{width}}  Written       Hz     Lost      Bad   Missed"
        for topic, count in self.counts.items():
            hz = count.written / self.duration_s if self.duration_s else 0
            yield (
                f"{topic:<{width}}{count.written:9}{hz:9.1f}"
                f"{count.lost:9}{count.bad:9}{count.missed:9}"
            )

    def _facts(self) -> Iterator[tuple[str, str]]:
        header = self.header
        started = datetime.fromtimestamp(header.started_wall_ns // SECOND_NS, UTC)
        yield "File", f"{self.file} ({self.size_bytes / 1e6:.1f} MB)"
        yield "Episode", f"{_path_to(self.place)} ({self.id})"
        if self.moved:
            yield "Recorded as", _path_to(header)
        yield "Instruction", self.instruction
        yield "Mode", header.settings.capture_mode
        yield "Started", f"{started:%Y-%m-%d %H:%M:%S} UTC on {header.device_id}"
        yield "Duration", f"{self.duration_s:.2f} s"
        if self.trim:
            yield "Trim", f"keeps {self.trim.start_s:.2f} s to {self.trim.end_s:.2f} s"
        if self.discard:
            outcome = "rescued" if self.rescued else "discarded"
            yield "Outcome", f"{outcome} after {_with(self.discard.reason, self.discard.detail)}"
        else:
            yield "Outcome", "saved"
        for label, value in (
            ("Operator", header.operator or None),
            ("Trial", header.trial),
            ("Score", self.score),
            ("Tags", ", ".join(self.tags) or None),
            ("Review", self.review and _with(self.review.verdict, self.review.note)),
        ):
            if value is not None:
                yield label, str(value)
        for side, gripper in header.rig.grippers.items():
            width_m = gripper.open_width_m
            width = f"measured as {1000 * width_m:g} mm" if width_m else "not measured"
            yield "Gripper", f"{_with(side, gripper.serial)}, open width {width}"
        for slot, camera in header.rig.cameras.items():
            yield "Camera", _with(slot, camera.serial)
        if header.rig.bridge:
            yield "Bridge", header.rig.bridge
        yield from self._parts()
        for mark in self.marks:
            verdict = "" if mark.succeeded else ", failed"
            yield "Mark", _with(f"{mark.time_s:.2f} s{verdict}", mark.name)
        if self.last_subtask:
            yield "Mark", _with("the end", self.last_subtask)
        if self.marks_edited:
            yield "Marks", "edited" if self.marks else "all removed"
        if self.edits:
            last = " and ".join(self.edits[-1]).replace("_", " ")
            yield "Edits", f"{counted(len(self.edits), 'step')} to undo; the last: {last}"
        for copy in self.copies:
            yield "Copy", f"{copy.format} at {copy.location}"
        for flag in self.flags:
            yield "Flag", _with(flag.code, flag.detail)
        if not self.flags:
            yield "Flags", "none"

    def _parts(self) -> Iterator[tuple[str, str]]:
        if not (robot := self.header.settings.robot):
            return
        for stream in robot.streams:
            names = robot.value_names(stream)
            for part in self.counts.get(robot_topic(stream), StreamCount()).parts:
                hz = part.written / self.duration_s if self.duration_s else 0
                which = listed([names[place] for place in part.places])
                yield "Part", f"{stream} at {hz:.1f} Hz, {part.bad} bad: {which}"


def _path_to(where: Place | EpisodeHeader) -> str:
    return f"{where.project_name} / {where.task_name} / {where.number}"


def _with(fact: str, note: str) -> str:
    return f"{fact} ({note})" if note else fact


def describe(path: Path) -> Description:
    with EpisodeReader.open(path) as reader:
        header, result, marks = reader.header, reader.result, reader.marks()
    sidecar = read_sidecar(path, header.id)
    facts = EpisodeFacts(header, result, sidecar)
    ends = [
        SubtaskEnd(time_s=mark.capture_ns / SECOND_NS, name=mark.name, succeeded=mark.succeeded)
        for mark in sorted(marks, key=lambda mark: mark.capture_ns)
    ]
    if sidecar.marks is not None:
        ends = [SubtaskEnd(**dict(mark)) for mark in sidecar.marks]
    return Description(
        file=str(path),
        size_bytes=path.stat().st_size,
        id=header.id,
        instruction=facts.instruction,
        duration_s=result.duration_s,
        discard=result.discard,
        rescued=sidecar.rescued,
        flags=facts.flags,
        review=sidecar.review,
        score=facts.score,
        place=facts.place,
        moved=sidecar.moved is not None,
        tags=sidecar.tags,
        trim=sidecar.trim,
        marks=[
            end.model_copy(update={"name": facts.subtask_name(index, end.name)})
            for index, end in enumerate(ends)
        ],
        marks_edited=sidecar.marks is not None,
        last_subtask=facts.subtask_name(len(ends), ""),
        edits=[sorted(edit.before) for edit in sidecar.history],
        copies=sidecar.copies,
        counts=result.counts,
        header=header,
    )
