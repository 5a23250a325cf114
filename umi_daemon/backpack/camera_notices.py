"""What an operator should know of the cameras before a take, though it stops none."""

from collections.abc import Iterator

from umi_daemon.control.notices import Notice
from umi_daemon.model.names import stream_words
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import WRIST_SLOTS
from umi_daemon.model.status import RigStatus
from umi_daemon.model.text import Text

NO_LENS = Text(
    "This project undistorts {camera}, which has no lens calibration for {size}. "
    "Calibrate it under System, Calibration, before you export."
)
SETTINGS_UNMET = Text(
    "Some settings are not in force on {cameras}. Look at them under System, Camera settings."
)


def camera_notices(rig: RigStatus, settings: CaptureSettings) -> Iterator[Notice]:
    for side, gripper in rig.grippers.items():
        needs_lens = settings.undistort_wrist and not settings.robot and gripper.streaming
        if needs_lens and not gripper.lens(settings.wrist_size).own:
            camera = stream_words(WRIST_SLOTS[side])
            message = NO_LENS.format(camera=camera, size=settings.wrist_resolution)
            yield Notice(code="no_lens_calibration", message=message)
    if slots := [slot for slot, camera in rig.cameras.items() if camera.unmet_settings]:
        message = SETTINGS_UNMET.format(cameras=stream_words(",".join(slots)))
        yield Notice(code="camera_settings_unmet", message=message)
