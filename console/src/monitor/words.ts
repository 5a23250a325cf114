import { words } from "../core/language";

export const t = words({
  pose: ["Arm / headset pose", "手臂 / 头显位姿"],
  poseOnline: ["Pose online", "位姿在线"],
  poseOffline: ["No pose", "无位姿"],
  outOfView: [
    (side: string) => `${side} tracker out of view`,
    (side: string) => `${side}追踪器不在视野内`,
  ],
  noTracker: [(side: string) => `${side} tracker missing`, (side: string) => `未找到${side}追踪器`],
  gripperOffline: ["No data", "无数据"],
  joints: ["Joints", "关节"],
  wrongWidth: [
    (sent: number, joints: number) => `${sent} values for ${joints} joints`,
    (sent: number, joints: number) => `收到 ${sent} 个数值，应为 ${joints} 个`,
  ],

  gates: ["Checklist", "录制前检查"],
  thisTake: ["This take", "本条数据"],
  episode: ["Episode", "编号"],
  frames: ["Frames", "帧数"],
  size: ["Size", "大小"],
  marks: ["Marks", "子任务标记"],

  currentTask: ["Current task episodes", "当前任务数据"],
  noTask: ["No task is selected.", "尚未选择任务。"],
  targetMet: ["Target met", "已达目标"],
  last: [(number: number) => `Last: #${number}`, (number: number) => `上一条：#${number}`],
  clean: ["Saved", "已保存"],
  suspect: ["Data suspect", "数据可疑"],
  discarded: ["Discarded", "已废弃"],

  controls: ["Recording controls", "录制控制"],
  project: ["Project", "项目"],
  task: ["Task", "任务"],
  choose: ["Choose…", "请选择…"],
  newProject: ["New project…", "新建项目…"],
  newTask: ["New task…", "新建任务…"],
  start: ["Start recording", "开始录制"],
  stop: ["Stop recording", "停止录制"],
  cancel: ["Cancel", "放弃"],
  mark: ["Mark", "标记"],
  redo: ["Delete last episode and record again", "删除上一条并重录"],
  headsetNotReady: ["Headset not ready", "头显未就绪"],
  trackerNotReady: ["Tracker not ready", "追踪器未就绪"],
  interrupted: ["Recording interrupted", "录制已中断"],
  recovered: ["Recovered. You can start a new take.", "已恢复，可以开始新的录制。"],
  confirmDelete: [
    "Double-click the left gripper again to delete the last episode.",
    "再次双击左夹爪即删除上一条数据。",
  ],
  badFrames: ["Bad frames", "坏帧"],
  disconnects: ["Disconnects", "断连"],
  lost: ["Lost samples", "丢失样本"],
  trackerOutOfView: ["Tracker out of view", "追踪器出视野"],

  monitoring: ["Live monitoring", "实时监控"],
  streaming: ["Streaming", "推流中"],
  stopped: ["Stopped", "已停止"],
  stopStreaming: ["Stop streaming", "停止推流"],
  startStreaming: ["Start streaming", "开始推流"],
  refresh: ["Refresh devices", "刷新设备"],
  refreshing: ["Reconnecting any camera that is offline.", "正在重新连接离线的相机。"],
});

export const STATE_NAMES = words({
  standby: ["Standby", "待机"],
  starting: ["Starting…", "正在开始…"],
  recording: ["Recording", "录制中"],
  saving: ["Saving…", "保存中…"],
  confirm_delete: ["Delete the last episode?", "删除上一条？"],
  cooldown: ["Deleted", "已删除"],
});

export const GATE_NAMES: Record<string, string> = words({
  disk: ["Disk space", "磁盘空间"],
  task: ["Task", "任务"],
  grippers: ["Grippers", "夹爪"],
  headset: ["Headset", "头显"],
  trackers: ["Trackers", "追踪器"],
  video_params: ["Video settings", "视频参数"],
  video_clock: ["Video clock", "视频时钟"],
  anchor: ["World frame", "世界坐标系"],
  tracker_sides: ["Left and right", "左右绑定"],
  start_pose: ["Starting pose", "起始姿态"],
  streams: ["Robot streams", "机器人数据"],
  cameras: ["Cameras", "相机"],
});
