"""Why a calibration is refused, and what to do about it. A member's name is its code."""

from enum import Enum

from umi_daemon.model.base import Text
from umi_daemon.model.errors import WordedError


class Refusal(Enum):
    BUSY = Text(en="Calibration is not possible during a take.", zh="录制期间无法标定。")
    CALIBRATING = Text(
        en="Another calibration is under way. Wait for it to end.",
        zh="另一项标定正在进行，请等待其结束。",
    )
    TAKE_STARTED = Text(
        en="A take was started, so the calibration was dropped.",
        zh="录制已开始，本次标定已放弃。",
    )
    GRIPPER_OFFLINE = Text(
        en="The gripper sends no data. Check its cable.", zh="夹爪没有数据，请检查线缆。"
    )
    CAMERA_OFFLINE = Text(
        en="{slot} sends no pictures. Check its cable.", zh="{slot} 没有画面，请检查线缆。"
    )
    NO_SERIAL = Text(
        en="{slot} has no serial number of its own. Give it one as cameras.{slot}.serial.",
        zh="{slot} 没有唯一可用的序列号，请在配置项 cameras.{slot}.serial 中指定。",
    )
    WRONG_PICTURE = Text(
        en="This is not a whole JPEG or PNG picture of {width} x {height} pixels.",
        zh="这不是一张完整的 {width} x {height} 像素的 JPEG 或 PNG 图片。",
    )

    JAWS_MOVING = Text(
        en="The jaws moved by {moved_rad:.3f} rad. Hold them still against the stop.",
        zh="夹爪移动了 {moved_rad:.3f} rad，请将其保持在限位处不动。",
    )
    NOT_OPENED = Text(en="Measure the open jaws first.", zh="请先测量完全张开的位置。")
    IMPLAUSIBLE_TRAVEL = Text(
        en="The jaws travelled {travel_rad:.3f} rad, where {low:g} to {high:g} is possible. "
        "Begin again: open them fully, then close them on nothing.",
        zh="测得行程 {travel_rad:.3f} rad，正常范围为 {low:g} 至 {high:g}。"
        "请重新开始：先完全张开，再空夹闭合。",
    )
    ZERO_UNSURE = Text(
        en="The new zero could not be confirmed, so this gripper's openings may now be wrong. "
        "No take can start until it is calibrated again. Keep the jaws closed until that is done.",
        zh="无法确认新的零位，该夹爪的开度可能有误。重新标定前无法录制；标定时请保持闭合直到完成。",
    )

    NO_CHECKERBOARD = Text(
        en="No checkerboard with {columns} x {rows} inner corners is in view. "
        "Show all of it, hold it still, and avoid glare.",
        zh="未找到内角点为 {columns} x {rows} 的棋盘格。请让整块棋盘入镜、保持静止并避免反光。",
    )
    TOO_FEW_VIEWS = Text(
        en="{count} pictures show the board, and {needed} are needed. Take more.",
        zh="只有 {count} 张图片含有棋盘格，至少需要 {needed} 张。请继续拍摄。",
    )
    EDGE_NOT_COVERED = Text(
        en="The board never came near the picture's {edge} edge. Add pictures with it there.",
        zh="棋盘格从未靠近画面{edge}边缘，请在该处补拍。",
    )
    BOARD_NOT_TILTED = Text(
        en="The board faces the same way in every picture. Add some with it tilted.",
        zh="所有图片中棋盘格的朝向相同，请补拍一些倾斜的图片。",
    )
    POOR_LENS_FIT = Text(
        en="No lens fits these pictures to within {limit_px:g} px. "
        "Begin again with a flat, rigid board, held still.",
        zh="重投影误差无法达到 {limit_px:g} 像素以内。请使用平整的硬质棋盘格，保持静止后重拍。",
    )

    BAD_CORNERS = Text(
        en="The corners must go around the gel in order, inside the picture, "
        "and enclose at least {share:.0%} of it.",
        zh="四个角点须位于画面内、沿凝胶边缘依次排列，且围住至少 {share:.0%} 的画面。",
    )
    NO_PINS = Text(
        en="No grid of {columns} x {rows} pins is in view. "
        "Check the count, and press the plate evenly and square to the picture.",
        zh="未找到 {columns} x {rows} 的针点阵列。请核对数量，将针板摆正并均匀按压。",
    )

    NOT_TWO_TRACKERS = Text(
        en="The headset sees {count} trackers. Bring exactly two into its view.",
        zh="头显看到 {count} 个追踪器，请确保视野内恰好有两个。",
    )
    NOT_ONE_GRIPPER_WAVED = Text(
        en="Exactly one gripper must move. Lay one down, and turn the other to and fro.",
        zh="只能有一个夹爪在动。请放下一个，来回转动另一个。",
    )
    NO_TRACKER_FOLLOWED = Text(
        en="No single tracker moved with the gripper. Check that each is mounted and in view.",
        zh="无法确定哪个追踪器随夹爪运动。请确认追踪器已装好并在头显视野内。",
    )

    DULL_PICTURE = Text(
        en="The sharpness is {value:.0f}, and at least {needed} is needed. "
        "Clean and focus the lens, and point it at the lit workplace.",
        zh="清晰度为 {value:.0f}，至少需要 {needed}。请清洁镜头并对焦，对准光线充足的工作台。",
    )

    NO_HEADSET_VIDEO = Text(
        en="Select a task whose project records headset video first.",
        zh="请先选择一个录制头显视频的项目中的任务。",
    )
    NOT_TRACKED = Text(
        en="The headset lost track during the wave. Keep the tracker in its view.",
        zh="摆动过程中追踪丢失，请让追踪器保持在头显视野内。",
    )
    UNEVEN_DELIVERY = Text(
        en="Pictures or poses arrived too unevenly to be timed (by {spread_ms:.0f} ms). "
        "Let exports finish, check the headset's network, and wave again.",
        zh="画面或位姿到达不均匀（相差 {spread_ms:.0f} 毫秒），无法测时。"
        "请等待导出结束并检查头显网络后重试。",
    )
    TOO_LITTLE_MOTION = Text(
        en="There was too little motion. Turn briskly left and right, about once a second.",
        zh="动作太小。请快速左右转动，大约每秒一个来回。",
    )
    PICTURE_DOES_NOT_FOLLOW = Text(
        en="The picture of {slot} does not follow the poses. "
        "Face a lit, still scene with some detail, and check that the trackers are bound.",
        zh="{slot} 的画面与位姿不一致。请对准明亮、静止且有细节的场景，并确认追踪器绑定正确。",
    )
    LATENCY_UNSURE = Text(
        en="The wave fits more than one latency of {slot}. Wave again, and vary the rhythm.",
        zh="无法唯一确定 {slot} 的延迟。请变换节奏再摆动一次。",
    )

    def error(self, **facts: object) -> WordedError:
        return WordedError(self.name.lower(), self.value.format(**facts))
