import { words } from "../core/language";

export const t = words({
  fleet: ["Fleet", "背包集群"],
  unreachable: ["The ledger does not answer.", "台账服务没有响应。"],
  deaf: ["No news from the backpacks.", "无法接收背包消息。"],
  period: ["Period", "时间范围"],
  measure: ["Plot", "图表内容"],
  csv: ["Download CSV", "下载 CSV"],

  online: ["Backpacks online", "在线背包"],
  accepted: ["Accepted episodes", "合格条数"],
  hours: ["Accepted hours", "合格时长（小时）"],
  suspectRate: ["Suspect", "可疑比例"],
  byDay: ["By day", "按日期"],
  byTask: ["By task", "按任务"],
  byOperator: ["By operator", "按采集员"],
  byDevice: ["Suspect rate by backpack", "各背包可疑比例"],
  nothing: ["No episodes in this period.", "该时间范围内没有数据。"],
  nobody: ["No name given", "未填写姓名"],
  inHours: [(hours: string) => `${hours} h`, (hours: string) => `${hours} 小时`],

  backpacks: ["Backpacks", "背包"],
  noBackpacks: [
    "None has reported yet. Add an [mqtt] section to each backpack's configuration.",
    "尚无背包上报。请在每个背包的配置中加入 [mqtt] 一节。",
  ],
  backpack: ["Backpack", "背包"],
  state: ["State", "状态"],
  operator: ["Operator", "采集员"],
  task: ["Task", "任务"],
  disk: ["Disk", "磁盘"],
  faults: ["Faults", "故障"],
  version: ["Version", "版本"],
  offlineSince: [(when: string) => `Offline since ${when}`, (when: string) => `自 ${when} 离线`],
  catchingUp: [(n: number) => `${n} events to come`, (n: number) => `${n} 条事件待同步`],
  slowCamera: ["Slow camera", "相机帧率过低"],
  interrupted: ["Take interrupted", "录制中断"],

  campaigns: ["Campaigns", "采集计划"],
  noCampaigns: [
    "A campaign gives one task to several backpacks, with one target between them.",
    "采集计划将同一任务分配给多个背包，共用一个目标。",
  ],
  newCampaign: ["New campaign", "新建采集计划"],
  edit: ["Edit", "编辑"],
  met: ["Target met", "已达目标"],
  sharedTarget: ["Shared target (episodes)", "共同目标（条数）"],
  assignedTo: [(n: number) => `Backpacks: ${n}`, (n: number) => `背包：${n}`],
  everyBackpack: ["All backpacks", "全部背包"],
  refusesAssignments: ["accept_assignments is off", "未开启 accept_assignments"],
});

export const PERIODS = words({
  "1": ["Today", "今天"],
  "7": ["7 days", "7 天"],
  "30": ["30 days", "30 天"],
  all: ["All", "全部"],
});

export const MEASURES = words({ accepted: ["Episodes", "条数"], hours: ["Hours", "时长"] });
