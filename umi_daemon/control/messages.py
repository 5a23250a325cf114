"""Everything that control says to the operator, on the tablet or aloud."""

from enum import Enum

from umi_daemon.model.base import Text
from umi_daemon.model.episode import DiscardReason, FlagCode, Limit
from umi_daemon.model.slots import Side

SIDES = {Side.LEFT: Text(en="left", zh="左"), Side.RIGHT: Text(en="right", zh="右")}

# For each axis: beyond the low edge, then beyond the high edge.
DIRECTIONS = (
    (Text(en="too far back", zh="偏后"), Text(en="too far forward", zh="偏前")),
    (Text(en="too far right", zh="偏右"), Text(en="too far left", zh="偏左")),
    (Text(en="too low", zh="偏低"), Text(en="too high", zh="偏高")),
)
HAND_OFF = Text(en="{side} hand {cm} cm {direction}", zh="{side}手{direction} {cm} 厘米")


class Refusal(Enum):
    """Why a start is refused."""

    DISK_FULL = Text(
        en="The disk is {used:.0f}% full, and the limit is {limit:g}%. Archive or delete episodes.",
        zh="磁盘已用 {used:.0f}%，上限为 {limit:g}%。请归档或删除部分数据。",
    )
    NO_TASK = Text(en="No task is selected.", zh="尚未选择任务。")
    TARGET_REACHED = Text(
        en="Task {name} has met its target ({count}/{target}). Raise it or delete episodes.",
        zh="任务 {name} 已达到目标（{count}/{target}）。请提高目标或删除部分数据。",
    )
    GRIPPER_OFFLINE = Text(en="The {side} gripper does not answer.", zh="{side}夹爪没有响应。")
    GRIPPER_SILENT = Text(en="The {side} gripper sends no data.", zh="{side}夹爪没有发送数据。")
    NO_TRAVEL = Text(
        en="The {side} gripper has no stored travel. Calibrate it.",
        zh="{side}夹爪尚未保存行程，请先标定。",
    )
    ZERO_IN_DOUBT = Text(
        en="The {side} gripper's zero is in doubt, so its openings may be wrong. "
        "Calibrate its jaws again.",
        zh="{side}夹爪的零位存疑，开度可能有误。请重新标定该夹爪的零位和行程。",
    )
    HEADSET_OFFLINE = Text(en="The headset is not connected.", zh="头显未连接。")
    POSES_STALE = Text(
        en="The headset's pose is missing or frozen. Check its app.",
        zh="头显位姿缺失或没有更新，请检查头显应用。",
    )
    NO_CLOCK = Text(en="The headset's clock is not measured yet.", zh="头显时钟尚未同步。")
    EYE_SILENT = Text(en="The headset's {side} eye sends no video.", zh="头显{side}目没有画面。")
    TRACKER_MISSING = Text(
        en="The headset reports {count} of 2 trackers.",
        zh="头显只找到 {count} 个追踪器，需要 2 个。",
    )
    TRACKER_OUT_OF_VIEW = Text(
        en="The {name} tracker is out of the headset's view.", zh="{name}追踪器不在头显视野内。"
    )
    TRACKER_STILL = Text(
        en="The {name} tracker has been still for over 5 seconds. Move it.",
        zh="{name}追踪器静止超过 5 秒，请移动一下。",
    )
    VIDEO_SIZE = Text(
        en="The headset sends {actual} per eye, and the project needs {wanted}.",
        zh="头显单目分辨率为 {actual}，项目需要 {wanted}。",
    )
    VIDEO_CLOCK = Text(
        en="The {side} eye's video time is {ahead:.1f} seconds ahead. Restart the headset's app.",
        zh="{side}目视频时间超前 {ahead:.1f} 秒，请重启头显应用。",
    )
    HEAD_VERTICAL = Text(
        en="The headset points straight up or down, so it has no heading. Look ahead.",
        zh="头显正对上方或下方，无法确定朝向，请平视前方。",
    )
    NO_POSE = Text(
        en="There are no valid poses of the headset and both trackers together.",
        zh="无法同时获得头显和两个追踪器的有效位姿。",
    )
    SIDES_UNKNOWN = Text(
        en="Left and right trackers cannot be told apart. Bind them in calibration.",
        zh="无法区分左右追踪器，请在标定中绑定。",
    )
    SIDES_SWAPPED = Text(
        en="The left tracker is not to the left of the right one. Swap or part your hands.",
        zh="左追踪器不在右追踪器的左侧，请交换夹爪或分开双手。",
    )
    OUT_OF_RANGE = Text(
        en="Outside the start range: {offences}. Adjust, hold still and try again.",
        zh="不在起始范围内：{offences}。请调整后保持不动再试。",
    )
    NOTHING_TO_REDO = Text(
        en="The task has no episode to replace.", zh="当前任务没有可重录的数据。"
    )
    NOT_LAST = Text(
        en="That episode is no longer the last one, so it was kept. The last is now #{number}.",
        zh="该条数据已不是最后一条，因此未被重录。当前最后一条是 #{number}。",
    )
    TASK_CHANGED = Text(
        en="Another task has been selected meanwhile. Check the task, and start again.",
        zh="当前任务已被更换。请确认任务后重新开始。",
    )
    STREAMS_SILENT = Text(
        en="The robot sends no fresh {streams}. Start the program that publishes them.",
        zh="没有收到机器人最新的 {streams} 数据，请启动发布程序。",
    )
    CAMERAS_OFFLINE = Text(en="No picture from {slots}.", zh="以下相机没有画面：{slots}。")


SLOW_CAMERA = Text(
    en="{slot} gives {actual:.0f} of {wanted} frames a second.",
    zh="{slot} 的帧率只有 {actual:.0f}，应为 {wanted}。",
)
PASSED = Text(en="OK", zh="正常")
NOT_NEEDED = Text(en="Not needed in this capture mode", zh="当前采集模式无需检查")


class Prompt(Enum):
    """The six fixed prompts, the same on every backpack."""

    STARTED = Text(en="Recording.", zh="开始录制。")
    SAVED = Text(
        en="Saved. Reset the scene for the next one.", zh="已保存，请复位场景，准备下一条。"
    )
    FAILED = Text(en="The recording failed.", zh="录制失败。")
    GRIPPER_LOST = Text(en="Gripper lost. Check its cable.", zh="夹爪断开，请检查线缆。")
    HEADSET_LOST = Text(en="Headset lost. Check its connection.", zh="头显断开，请检查连接。")
    TRACKER_LOST = Text(en="Tracker lost. Check that it is on.", zh="追踪器断开，请检查电源。")


DISCARD_PROMPTS = {
    DiscardReason.HEADSET_LOST: Prompt.HEADSET_LOST,
    DiscardReason.POSES_SILENT: Prompt.HEADSET_LOST,
    DiscardReason.HEADSET_VIDEO_SILENT: Prompt.HEADSET_LOST,
    DiscardReason.TRACKER_LOST: Prompt.TRACKER_LOST,
    DiscardReason.GRIPPER_LOST: Prompt.GRIPPER_LOST,
}

DISCARDS = {
    DiscardReason.HEADSET_LOST: Text(en="The headset disconnected.", zh="头显已断开。"),
    DiscardReason.POSES_SILENT: Text(
        en="The headset's pose did not update for 3 seconds.", zh="头显位姿 3 秒没有更新。"
    ),
    DiscardReason.HEADSET_VIDEO_SILENT: Text(
        en="The headset's video did not update for 3 seconds.", zh="头显画面 3 秒没有更新。"
    ),
    DiscardReason.TRACKER_LOST: Text(en="A tracker disconnected.", zh="追踪器已断开。"),
    DiscardReason.GRIPPER_LOST: Text(en="A gripper disconnected.", zh="夹爪已断开。"),
    DiscardReason.RECENTRED: Text(
        en="The headset recentred, so the take's frame is gone.",
        zh="头显重置了坐标，本条数据的坐标系已失效。",
    ),
    DiscardReason.DISK_FAILED: Text(en="The disk could not be written.", zh="磁盘无法写入。"),
    DiscardReason.DAEMON_STOPPED: Text(en="The daemon was stopped.", zh="服务已停止。"),
    DiscardReason.DAEMON_KILLED: Text(en="The daemon was killed.", zh="服务被强制终止。"),
    DiscardReason.POWER_LOST: Text(
        en="The backpack lost power or restarted.", zh="背包断电或重启。"
    ),
    DiscardReason.FILE_CUT: Text(en="The file was cut short.", zh="文件不完整。"),
    DiscardReason.LEASE_EXPIRED: Text(
        en="The script that started the take stopped answering.", zh="启动录制的脚本失去响应。"
    ),
    DiscardReason.STOPPED_BY_HAND: Text(
        en="The take was stopped before its script could judge it.",
        zh="脚本尚未判定结果，录制就被停止了。",
    ),
    DiscardReason.VECTORS_LOST: Text(
        en="The script could not deliver all the robot's data.", zh="脚本未能送达全部机器人数据。"
    ),
}

LIMITS = {
    Limit.TAKE_LIMIT: Text(
        en="Recording stopped at this project's limit of {minutes:g} minutes. The take is saved.",
        zh="已达到本项目 {minutes:g} 分钟的单条时长上限，录制已停止并保存。",
    ),
    Limit.DISK_NEARLY_FULL: Text(
        en="Recording stopped because the disk is almost full. The take is saved. "
        "Archive or delete episodes.",
        zh="磁盘即将写满，录制已停止并保存。请归档或删除部分数据。",
    ),
}
TOO_MANY_MARKS = Text(
    en="A take can have {most} subtasks at most. Stop it and start another.",
    zh="每条数据最多包含 {most} 个子任务。请停止后另录一条。",
)

SUSPECT = Text(en="Saved, but suspect: {reasons}.", zh="已保存，但数据可疑：{reasons}。")
SPOKEN_FLAGS = {
    FlagCode.EPISODE_TOO_SHORT: Text(en="too short", zh="时长过短"),
    FlagCode.MISSING_CAMERA: Text(en="a camera is missing", zh="缺少相机画面"),
    FlagCode.TRACKING_LOST: Text(en="tracking was lost", zh="追踪丢失"),
    FlagCode.TRACKING_GAP: Text(en="tracking was lost for a moment", zh="追踪短暂丢失"),
    FlagCode.MISSING_TACTILE_RECIPE: Text(en="a finger is not calibrated", zh="触觉传感器未标定"),
    FlagCode.NON_MONOTONIC_TIMESTAMP: Text(en="time ran backwards", zh="时间戳倒退"),
    FlagCode.NON_FINITE_VALUE: Text(en="a value is not a number", zh="存在无效数值"),
    FlagCode.INVALID_IMAGE_SHAPE: Text(en="a picture has the wrong size", zh="图像尺寸错误"),
    FlagCode.MISSING_CONFIGURED_COLUMN: Text(en="a robot stream is missing", zh="缺少机器人数据"),
    FlagCode.INVALID_VECTOR_DIM: Text(en="a vector has the wrong length", zh="向量长度错误"),
    FlagCode.FRAME_COUNT_MISMATCH: Text(en="a video has the wrong length", zh="视频帧数不符"),
    FlagCode.CAMERA_GAP: Text(en="a camera paused", zh="相机画面中断"),
    FlagCode.LOW_FRAME_RATE: Text(en="a camera ran slowly", zh="相机帧率过低"),
    FlagCode.BAD_FRAMES: Text(en="a camera sent damaged frames", zh="相机坏帧过多"),
    FlagCode.FROZEN_CAMERA: Text(en="a camera froze", zh="相机画面卡住"),
    FlagCode.BLURRED_CAMERA: Text(en="a camera is out of focus", zh="相机画面模糊"),
    FlagCode.POSE_JUMP: Text(en="a hand's position jumped", zh="位姿跳变"),
    FlagCode.DROPPED_SAMPLES: Text(en="some data was lost", zh="部分数据丢失"),
    FlagCode.BORROWED_CALIBRATION: Text(en="its calibration was lost", zh="标定数据丢失"),
    FlagCode.JAW_ZERO: Text(en="a gripper needs its jaws calibrated", zh="夹爪需要重新标定零位"),
    FlagCode.RESCUED: Text(en="it was rescued", zh="数据经过抢救"),
}


def listed(items: list[Text]) -> Text:
    return Text(en=", ".join(item.en for item in items), zh="，".join(item.zh for item in items))
