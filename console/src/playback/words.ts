import { words } from "../core/language";

export const t = words({
  previous: ["Previous episode", "上一条"],
  next: ["Next episode", "下一条"],
  preparing: ["Preparing the videos…", "正在准备视频…"],
  loading: ["Loading…", "加载中…"],
  undecodable: ["This browser cannot play the video.", "此浏览器无法播放该视频。"],
  live: ["Live cameras", "实时画面"],

  play: ["Play", "播放"],
  pause: ["Pause", "暂停"],
  frameBack: ["One frame back", "上一帧"],
  frameOn: ["One frame on", "下一帧"],
  speed: ["Playback speed", "播放速度"],
  timeline: ["Timeline", "时间轴"],
  frame: [(frame: number) => `frame ${frame}`, (frame: number) => `第 ${frame} 帧`],
  keys: [
    "Space play · ← → step · P pass · F fail · B back · N next",
    "空格 播放 · ← → 逐帧 · P 通过 · F 不通过 · B 上一条 · N 下一条",
  ],
  opening: ["Opening (0 to 1)", "开合度（0 至 1）"],
  handSpeed: ["Speed (m/s)", "速度（m/s）"],

  review: ["Review", "审核"],
  pass: ["Pass", "通过"],
  fail: ["Fail", "不通过"],
  passed: [
    (number: number) => `Episode ${number} passed.`,
    (number: number) => `第 ${number} 条已通过。`,
  ],
  failed: [
    (number: number) => `Episode ${number} failed.`,
    (number: number) => `第 ${number} 条未通过。`,
  ],
  note: ["Note", "备注"],
  noteHint: ["Saved as you type.", "输入后自动保存。"],
  noteSaved: ["Saved.", "已保存。"],
  noteWaits: [
    "Kept in this browser until the backpack has it.",
    "已暂存于本浏览器，等待写入背包。",
  ],
  clearVerdict: ["Clear the verdict", "清除审核结果"],
  movesOn: ["Move on after a verdict", "审核后自动跳到下一条"],
  correct: ["Correct the instruction", "修正任务指令"],
  correctHint: [
    "For this episode only. Leave it empty to go back to the recorded one.",
    "仅对本条数据生效。留空则恢复为录制时的指令。",
  ],

  subtasks: ["Subtasks", "子任务"],
  subtask: [(number: number) => `Subtask ${number}`, (number: number) => `子任务 ${number}`],
  subtaskFailed: ["Failed", "失败"],
  findings: ["Flags", "质量标记"],
  invalidRows: ["Short gaps, bridged in an export", "短暂中断，导出时会补齐"],
  used: ["Used", "可用部分"],
  exportedAs: [
    (count: number) =>
      count
        ? `An export cuts the hatched parts, and makes ${count} episode${count === 1 ? "" : "s"} of the rest.`
        : "No sound stretch of 1 s is left, so an export leaves this take out.",
    (count: number) =>
      count
        ? `导出时会剪掉斜线部分，其余导出为 ${count} 条数据。`
        : "没有满 1 秒的完好片段，导出时将排除本条。",
  ],
});
