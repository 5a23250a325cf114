import { words } from "../core/language";

export const t = words({
  devices: ["Devices", "设备"],
  calibration: ["Calibration", "标定"],
  capture: ["Capture settings", "采集设置"],
  destinations: ["Destinations", "上传目的地"],
  voice: ["Voice", "语音"],
  guide: ["Buttons and LEDs", "按键与指示灯"],
  logs: ["Logs", "日志"],

  online: ["Online", "在线"],
  offline: ["Offline", "离线"],
  slow: ["Slow", "帧率低"],
  backpack: ["Backpack", "背包"],
  deviceId: ["Device ID", "设备 ID"],
  software: ["Software", "软件版本"],
  dataFolder: ["Data folder", "数据目录"],
  serial: ["Serial number", "序列号"],
  firmware: ["Firmware", "固件"],
  port: ["Port", "端口"],
  travel: ["Stored travel", "已保存行程"],
  sensorRates: ["Encoder · IMU", "编码器 · IMU"],
  damaged: ["Damaged messages", "损坏的消息"],
  headset: ["Headset", "头显"],
  app: ["App version", "应用版本"],
  poseRate: ["Poses", "位姿频率"],
  clockSync: ["Clock", "时钟同步"],
  video: ["Video", "视频"],
  trackers: ["Trackers", "追踪器"],
  noSide: ["No side", "未绑定"],
  noTrackers: ["The headset reports none.", "头显未报告追踪器。"],
  cameras: ["Cameras", "相机"],
  camera: ["Camera", "相机"],
  state: ["State", "状态"],
  size: ["Size", "分辨率"],
  rate: ["Rate", "帧率"],
  data: ["Data", "数据量"],
  badFrames: ["Bad frames", "坏帧"],
  disconnects: ["Disconnects", "断连"],

  projectSettings: ["Current project", "当前项目"],
  noProject: ["No project is selected.", "尚未选择项目。"],
  frozen: ["Frozen", "已固定"],
  operator: ["Operator", "操作员"],
  operatorName: ["Operator's name", "操作员姓名"],
  operatorHint: ["Written into each episode from now on.", "将写入此后录制的每条数据。"],
  save: ["Save", "保存"],
  saved: ["Saved.", "已保存。"],
  shortcut: ["Recording shortcut", "录制快捷键"],
  shortcutHint: [
    "Starts and stops a take on the Monitor page, in this browser. A USB pedal works too.",
    "在此浏览器的实时监控页开始或停止录制，也可使用 USB 脚踏。",
  ],
  unbound: ["None", "未绑定"],
  bind: ["Bind a key", "绑定按键"],
  pressKey: ["Press a key, or Esc…", "请按键，Esc 取消…"],
  clear: ["Clear", "清除"],

  announcements: ["Voice announcements", "语音播报"],
  announcementsHint: ["Played by the backpack, with no tablet needed.", "由背包播放，不依赖平板。"],
  volume: ["Volume", "音量"],
  audioLanguage: ["Audio language", "语音语言"],
  audioLanguageHint: [
    "Goes back to the interface language when that changes or the page is reloaded.",
    "界面语言改变或页面重新加载时，会恢复为界面语言。",
  ],
  prompts: ["Prompts", "提示语"],
  preview: [(line: string) => `Play “${line}”`, (line: string) => `试听“${line}”`],
  played: [
    (output: string) => `Played through ${output}`,
    (output: string) => `已通过 ${output} 播放`,
  ],
  notPlayed: [(why: string) => `Not played: ${why}`, (why: string) => `未能播放：${why}`],

  buttons: ["Gripper buttons", "夹爪按键"],
  gesture: ["Gesture", "手势"],
  standby: ["Standby", "待机"],
  recording: ["Recording", "录制中"],
  confirming: ["Confirming a delete", "确认删除时"],
  leds: ["LEDs", "指示灯"],

  log: ["Daemon log", "服务日志"],
  refresh: ["Refresh", "刷新"],
  diagnostics: ["Download diagnostics", "下载诊断包"],
});

export const CLOCK_METHODS = words({
  echo: ["By round trips", "往返测量"],
  arrival: ["By arrival times", "按到达时间"],
});

export const TRACKING = words({
  still: ["Still", "静止"],
  tracked: ["Tracked", "追踪中"],
  out_of_view: ["Out of view", "不在视野内"],
  unreliable: ["Unreliable", "不可靠"],
  unknown: ["Reporting", "有数据"],
  inferred_lost: ["Seems lost", "疑似丢失"],
});

/** A gesture, then what it does in standby, while recording, and while confirming a delete. */
export const BUTTON_TABLE = words({
  rightHold: [
    ["Hold right", "Start", "–", "Keep it, and start"],
    ["长按右键", "开始录制", "–", "保留并开始录制"],
  ],
  leftHold: [
    ["Hold left", "–", "Stop and save", "Cancel"],
    ["长按左键", "–", "停止并保存", "取消"],
  ],
  leftDouble: [
    ["Double-click left", "Ask to delete the last episode", "–", "Delete"],
    ["双击左键", "请求删除上一条", "–", "删除"],
  ],
  rightClick: [
    ["Click right", "–", "Mark a subtask", "–"],
    ["单击右键", "–", "标记子任务", "–"],
  ],
});

/** What each of the daemon's LED patterns means, and how it looks. */
export const LIGHTS: Record<string, string[]> = words({
  standby: [
    ["Standby", "Steady green"],
    ["待机", "绿灯常亮"],
  ],
  recording: [
    ["Recording", "Breathing green"],
    ["录制中", "绿灯呼吸"],
  ],
  saved: [
    ["Saved", "White, once"],
    ["已保存", "白灯闪一次"],
  ],
  suspect: [
    ["Saved, but suspect", "Three slow yellow pulses"],
    ["已保存，但数据可疑", "黄灯慢闪三次"],
  ],
  start_refused: [
    ["Start refused", "Yellow for 2 s"],
    ["拒绝开始", "黄灯亮 2 秒"],
  ],
  action_refused: [
    ["Action refused", "Three quick yellow flashes"],
    ["操作被拒绝", "黄灯快闪三次"],
  ],
  failed: [
    ["The recording failed", "Yellow until the rig recovers"],
    ["录制失败", "黄灯常亮，直至恢复"],
  ],
  confirm_delete: [
    ["Delete awaits confirmation", "Blinking purple, for 5 s"],
    ["等待确认删除", "紫灯闪烁 5 秒"],
  ],
  cooldown: [
    ["Deleted", "Purple for 3 s"],
    ["已删除", "紫灯亮 3 秒"],
  ],
  system_fault: [
    ["System fault", "Steady red: a gripper is gone"],
    ["系统故障", "红灯常亮：有夹爪断开"],
  ],
});
