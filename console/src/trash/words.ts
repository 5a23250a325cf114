import { words } from "../core/language";
import type { Schema } from "../core/schema";

export const KINDS = words<Record<Schema<"TrashKind">, string>>({
  episode: ["Episode", "数据"],
  task: ["Task", "任务"],
  project: ["Project", "项目"],
});

export const t = words({
  about: [
    "What was deleted stays here for 7 days of the backpack's running time. If the disk fills, the oldest goes sooner.",
    "已删除的内容在此保留 7 天（按背包的运行时间计算）。磁盘将满时，最早删除的会提前清除。",
  ],
  empty: ["The trash is empty.", "回收站是空的。"],
  notDuringTake: [
    "The trash can be changed once this take is saved.",
    "本条录制保存后才能操作回收站。",
  ],
  replacedBy: [
    (number: number) => `Replaced by episode ${number}`,
    (number: number) => `已被第 ${number} 条取代`,
  ],
  deletedAt: [(time: string) => `deleted ${time}`, (time: string) => `删除于 ${time}`],
  daysLeft: [(days: number) => `${days} days left`, (days: number) => `剩余 ${days} 天`],
  hoursLeft: [
    (hours: number) => (hours ? `${hours} h left` : "Under 1 h left"),
    (hours: number) => (hours ? `剩余 ${hours} 小时` : "剩余不足 1 小时"),
  ],
  putBack: ["Put back", "还原"],
  isBack: [(name: string) => `${name} is back.`, (name: string) => `已还原：${name}`],
  erase: ["Erase for good", "永久删除"],
  erases: [
    "Its files are erased from this device. This cannot be undone. Uploaded copies stay where they are.",
    "其文件将从本机彻底删除，且无法撤销。已上传的副本不受影响。",
  ],
});
