"""Which video encoder is used, and why hardware that this machine has is not."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from umi_daemon.doctor.findings import Finding, Level, advised, ok, problem, warning
from umi_daemon.doctor.permissions import why_closed
from umi_daemon.export.plan.options import AUTO_ENCODER
from umi_daemon.model.errors import UmiError
from umi_daemon.model.text import Text, joined
from umi_daemon.processes.child import ChildBugError, Reporter
from umi_daemon.processes.pool import ProcessPool

ROOT = Path("/")
NODES = {
    "mpp_service": "h264_rkmpp",
    "nvidia[0-9]*": "h264_nvenc",
    "nvhost-msenc": "h264_nvenc",
    "v4l2-nvenc": "h264_nvenc",
}
VAAPI_DRIVERS = ("i915", "xe", "amdgpu", "radeon")  # other render nodes only draw

log = logging.getLogger(__name__)


def find_hardware(root: Path = ROOT) -> Iterator[tuple[str, Path]]:
    """Each encoder's name, with a device node that it would use."""
    devices, classes = root / "dev", root / "sys/class"
    for pattern, encoder in NODES.items():
        yield from ((encoder, node) for node in sorted(devices.glob(pattern)))
    for node in sorted(devices.glob("dri/renderD*")):
        if (classes / "drm" / node.name / "device/driver").resolve().name in VAAPI_DRIVERS:
            yield "h264_vaapi", node
    for node in sorted(devices.glob("video[0-9]*")):
        described = classes / "video4linux" / node.name
        on_board = (described / "device/subsystem").resolve().name == "platform"
        if on_board and "enc" in (described / "name").read_text().lower():
            yield "h264_v4l2m2m", node


def check_encoder(wanted: str, root: Path = ROOT) -> Finding:
    """It encodes, so the daemon leaves it to a worker."""
    from umi_daemon.export.video.encoders import ENCODERS, NOT_BUILT, choose_encoder, trial

    try:
        chosen = choose_encoder(wanted)
    except UmiError as error:
        return problem("encoder", advised(error.message, Text("choose another in the settings")))
    if wanted == chosen.name:
        return ok("encoder", Text("{encoder}, as the settings ask", encoder=chosen.name))
    if not chosen.software:
        return ok("encoder", Text("{encoder}, in hardware", encoder=chosen.name))
    by_name, unused = {encoder.name: encoder for encoder in ENCODERS}, []
    for name, node in dict(find_hardware(root)).items():
        # No permission would help an encoder that is not there.
        if (why := trial(by_name[name])) != NOT_BUILT:
            why = why_closed(node) or why or Text("it failed when the daemon started; restart it")
        unused.append(Text("{encoder} cannot use {node} ({why})", encoder=name, node=node, why=why))
    if unused:
        message = Text("{encoder}, in software, so exports are slower: {reasons}")
        return warning("encoder", message.format(encoder=chosen.name, reasons=joined(unused)))
    message = Text("{encoder}, in software, as no hardware encoder was found")
    return ok("encoder", message.format(encoder=chosen.name))


async def check_encoder_in(pool: ProcessPool, wanted: str) -> Finding:
    """A worker has the daemon's view, and a driver that crashes takes only the worker with it."""
    try:
        return await pool.call(partial(_work, wanted))
    except (UmiError, OSError, ChildBugError) as error:
        return warning("encoder", Text("could not be tried: {reason}", reason=error))


async def log_encoder(pool: ProcessPool, wanted: str) -> None:
    if wanted == AUTO_ENCODER and not any(find_hardware()):
        log.info("Video encoder: software, as no hardware encoder was found")
    else:
        found = await check_encoder_in(pool, wanted)
        level = logging.INFO if found.level is Level.OK else logging.WARNING
        log.log(level, "Video encoder: %s", found.text)


def _work(wanted: str, _: Reporter) -> Finding:
    return check_encoder(wanted)
