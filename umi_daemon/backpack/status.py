"""Everything that a console shows live, gathered from memory."""

from asyncio import to_thread

from umi_daemon.backpack.arm_models import ArmVerdict
from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.camera_notices import camera_notices
from umi_daemon.backpack.checkup import look_over
from umi_daemon.catalog.models import Episode
from umi_daemon.control.arm_watch import Watching
from umi_daemon.control.gates import GateStatus, checklist
from umi_daemon.control.machine import State
from umi_daemon.control.messages import BRIDGE_PROBLEM, SLOW_CAMERA
from umi_daemon.control.notices import AutoStop, Incident, Notice, Refused
from umi_daemon.control.preferences import Preferences
from umi_daemon.control.selection import Target
from umi_daemon.control.take import SOFTWARE_VERSION, EpisodeName, Take
from umi_daemon.devices.disk import Disk
from umi_daemon.doctor.bundle import make_bundle
from umi_daemon.jobs.models import PreparationStatus
from umi_daemon.model.base import Model
from umi_daemon.model.calibration import Box, start_boxes
from umi_daemon.model.names import stream_words
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import Side
from umi_daemon.model.status import CameraStatus, RigStatus
from umi_daemon.recording.recorder import Counters


class CameraCount(Model):
    online: int
    expected: int


class Recording(Counters):
    episode_id: str
    number: int
    elapsed_s: float
    limit_s: float  # at which it is stopped and saved
    replaces: EpisodeName | None  # once it is saved


class HostStatus(Model):
    uptime_s: float
    cpu_percent: float
    memory_percent: float
    temperature_c: float | None
    camera_bytes_per_s: float
    disk: Disk
    disk_limit_percent: float
    recording_minutes_left: float | None  # at the present data rate, until the disk gate


class Status(Model):
    state: State
    gates: list[GateStatus]
    cameras: CameraCount
    recording: Recording | None
    target: Target | None
    refusal: Refused | None  # the last one, until a take starts
    incident: Incident | None  # likewise; one that the daemon's end caused outlives a restart
    auto_stop: AutoStop | None  # the last one, until a take starts
    arm_verdict: ArmVerdict | None  # of the newest take, if its project has a target arm
    arm_watch: Watching  # whether the hands are watched for the target arm
    to_delete: EpisodeName | None  # what the buttons ask about, in `confirm_delete`
    warnings: list[Notice]
    feeds: dict[str, CameraStatus]  # the cameras that the capture mode records
    start_boxes: dict[Side, Box] | None
    devices: RigStatus
    host: HostStatus
    preparation: PreparationStatus
    preferences: Preferences
    catalog_revision: int
    device_id: str
    version: str


def gather_status(backpack: Backpack) -> Status:
    now_ns = backpack.clock.now_ns()
    controller = backpack.controller
    snapshot = backpack.starter.snapshot(now_ns)
    settings = snapshot.settings
    feeds = snapshot.rig.feeds(settings)
    return Status(
        state=controller.state.shown,
        gates=checklist(snapshot),
        cameras=CameraCount(
            online=sum(feed.online for feed in feeds.values()), expected=len(feeds)
        ),
        recording=describe_take(controller.take, now_ns) if controller.take else None,
        target=backpack.selection.target,
        refusal=controller.refusal,
        incident=controller.incidents.current,
        auto_stop=controller.auto_stop,
        arm_verdict=backpack.arm_verdict,
        arm_watch=backpack.arm_watch.state,
        to_delete=_name(controller.to_delete),
        warnings=[
            *_slow_cameras(feeds, settings),
            *camera_notices(snapshot.rig, settings),
            *_bridge_problems(snapshot.rig),
            *(warning for source in backpack.warning_sources for warning in source()),
        ],
        feeds=feeds,
        start_boxes=start_boxes(settings.mount) if snapshot.eyes else None,
        devices=snapshot.rig,
        host=_host_status(backpack, sum(feed.bytes_per_s for feed in feeds.values())),
        preparation=backpack.jobs.preparation.status(),
        preferences=backpack.choices.preferences,
        catalog_revision=backpack.selection.revision,
        device_id=backpack.config.device_id,
        version=SOFTWARE_VERSION,
    )


async def gather_diagnostics(backpack: Backpack) -> bytes:
    """The bundle of `umi doctor`, from the running daemon."""
    status = gather_status(backpack)
    findings = await look_over(backpack)
    return await to_thread(make_bundle, backpack.config, status, findings)


def describe_take(take: Take, now_ns: int) -> Recording:
    return Recording(
        episode_id=take.header.id,
        number=take.header.number,
        elapsed_s=take.elapsed_s(now_ns),
        limit_s=take.longest_s,
        replaces=_name(take.replaced),
        **dict(take.recorder.counters()),
    )


def _name(episode: Episode | None) -> EpisodeName | None:
    return EpisodeName(episode_id=episode.id, number=episode.number) if episode else None


def _slow_cameras(feeds: dict[str, CameraStatus], settings: CaptureSettings) -> list[Notice]:
    formats = settings.cameras
    return [
        Notice(
            code="low_frame_rate",
            message=SLOW_CAMERA.format(
                camera=stream_words(slot, settings.robot), actual=feed.fps, wanted=formats[slot].fps
            ),
        )
        for slot, feed in feeds.items()
        if feed.slow
    ]


def _bridge_problems(rig: RigStatus) -> list[Notice]:
    return [
        Notice(code="bridge", message=BRIDGE_PROBLEM.format(**dict(bridge)))
        for bridge in rig.bridges
        if bridge.problem
    ]


def _host_status(backpack: Backpack, bytes_per_s: float) -> HostStatus:
    host, limit_percent = backpack.host, backpack.config.disk.limit_percent
    disk = backpack.jobs.room.disk
    if backpack.starter.disk_trouble:  # what was measured is another disk
        disk = Disk(path="", used_percent=100)
    room_bytes = disk.room_bytes(limit_percent)
    return HostStatus(
        uptime_s=backpack.clock.now_s() - host.started_s,
        cpu_percent=host.cpu_percent,
        memory_percent=host.memory_percent,
        temperature_c=host.temperature_c,
        camera_bytes_per_s=bytes_per_s,
        disk=disk,
        disk_limit_percent=limit_percent,
        recording_minutes_left=room_bytes / bytes_per_s / 60 if bytes_per_s else None,
    )
