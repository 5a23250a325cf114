import { words } from "../core/language";

export const t = words({
  monitor: ["Monitor", "实时监控"],
  projects: ["Projects", "项目"],
  system: ["System", "系统"],
  connecting: ["Connecting to the backpack…", "正在连接背包…"],
  offline: [
    "The backpack does not answer. Reconnecting… The gripper buttons do not need this page.",
    "背包没有响应，正在重新连接… 夹爪按键不依赖此页面。",
  ],
  tooManyViewers: [
    "Too many screens are watching. Close one, and this one connects by itself.",
    "观看的屏幕过多。请关闭其中一个，本页面会自动连接。",
  ],
  noSuchPage: ["There is no such page.", "页面不存在。"],

  bandwidth: ["Bandwidth", "带宽"],
  cpu: ["CPU", "CPU"],
  memory: ["Memory", "内存"],
  temperature: ["Temp.", "温度"],
  disk: ["Disk", "磁盘"],
  cameras: ["Cameras", "相机"],
  liveTime: ["Live time", "运行时长"],
  recordingTime: ["Rec. time", "录制时长"],
  health: ["Rig", "设备"],
  sound: ["OK", "正常"],
  unsound: ["Check", "异常"],
  minutesLeft: [
    (minutes: number) => `${minutes} min left`,
    (minutes: number) => `可录 ${minutes} 分钟`,
  ],
  folder: ["Folder", "目录"],
  used: ["Used", "已用"],
  available: ["Available", "可用"],
  reclaimable: ["Freed when needed (trash and cache)", "需要时可释放（回收站与缓存）"],
  total: ["Total", "总计"],
  limit: ["Recording is refused at", "拒绝录制的阈值"],

  refused: ["Unable to start recording", "无法开始录制"],
  interrupted: ["Recording interrupted", "录制已中断"],
  stoppedAndSaved: ["Recording stopped and saved", "录制已停止并保存"],
  keptAsDiscarded: [
    "The take is kept as discarded, and does not count. Recording will not resume by itself.",
    "本条数据已标记为废弃，不计入数量。录制不会自动恢复。",
  ],
  recovered: ["The rig has recovered. You can start a new take.", "设备已恢复，可以开始新的录制。"],
});
