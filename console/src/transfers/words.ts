import { words } from "../core/language";

export const JOB_KINDS = words({
  export: ["Export", "导出"],
  upload: ["Upload", "上传"],
  archive: ["Archive", "归档"],
  restore: ["Restore", "恢复"],
});

export const JOB_STATES = words({
  queued: ["Waiting", "排队中"],
  running: ["Running", "进行中"],
  done: ["Done", "已完成"],
  failed: ["Failed", "失败"],
  cancelled: ["Cancelled", "已取消"],
});

export const STAGES = words({
  checking: ["Checking", "检查"],
  transcoding: ["Transcoding", "转码"],
  writing: ["Writing", "写入"],
  connecting: ["Connecting", "连接"],
  reconnecting: ["Reconnecting", "重新连接"],
  uploading: ["Uploading", "上传"],
  rate_limited: [
    "Waiting: the destination limits how often it takes uploads",
    "等待中：目的地限制了上传频率",
  ],
  removing: ["Removing outdated files", "删除过时的文件"],
  downloading: ["Downloading", "下载"],
  archiving: ["Archiving", "归档"],
});

/** What the pre-check finds besides flags, by code. */
export const FINDINGS = words({
  failed: ["Failed review", "审核未通过"],
  discarded: ["Discarded", "已废弃"],
  duplicate: ["A copy of another", "重复数据"],
  failed_subtask: ["A subtask failed", "有子任务失败"],
  short_subtask: ["A subtask is too short", "有子任务过短"],
  unnamed_subtask: ["A subtask has no name", "有子任务未命名"],
  suspect: ["Has a flag", "带有质量标记"],
  nothing_left: ["Nothing usable is left", "没有可用的片段"],
  unpublished_column: ["A robot stream is left out", "略去了一路机器人数据"],
  reference_lens: ["Undistorted with a typical lens", "使用参考镜头参数去畸变"],
  start_pose: ["Begins outside the start range", "起始位置超出范围"],
});

export const FORMAT_HINTS = words({
  "lerobot-v3": ["For lerobot 0.4 and later.", "适用于 lerobot 0.4 及以上版本。"],
  "lerobot-v2.1": [
    "For lerobot 0.3, with each episode's quality and review.",
    "适用于 lerobot 0.3，附带每条数据的质量与审核结果。",
  ],
  mcap: ["Aligned training files, not the raw recordings.", "对齐后的训练文件，并非原始录制文件。"],
});

export const OPTION_NAMES = words({
  skip_suspect: ["Leave out episodes with a flag", "排除带质量标记的数据"],
  include_failed: ["Keep episodes that failed review", "保留审核未通过的数据"],
  trim_idle: ["Trim the idle start and end", "裁掉首尾静止片段"],
  join_videos: ["Join the videos", "合并视频文件"],
  codec: ["Video codec", "视频编码"],
  segments: ["Subtask segments", "子任务切分"],
  tcp_frame: ["Left gripper's axes", "左夹爪坐标轴"],
  action_source: ["Actions come from", "动作来源"],
  without_cameras: ["Cameras", "相机"],
});

export const OPTION_HINTS = words({
  trim_idle: ["Encodes the videos again.", "需要重新编码视频。"],
  join_videos: ["For StreamingLeRobotDataset.", "用于 StreamingLeRobotDataset。"],
  codec: ["AV1 is slower to encode.", "AV1 编码较慢。"],
  segments: ["Adds a short episode for each subtask.", "为每个子任务额外生成一条短数据。"],
});

export const SEGMENTS = words({
  off: ["None", "不切分"],
  strict: ["A failed subtask drops the long episode", "子任务失败则丢弃整条长数据"],
  loosen: ["A failed subtask drops only its segment", "子任务失败仅丢弃该片段"],
});

export const TCP_FRAMES = words({
  "same-axes": ["The same as the right's", "与右夹爪相同"],
  "mirrored-v1": ["Mirrored (mirrored-v1)", "镜像（mirrored-v1）"],
});

export const t = words({
  activity: ["Background work", "后台作业"],
  nothingToPrepare: ["Nothing waits to be prepared", "没有待转码的数据"],
  preparing: [
    (episodes: string) => `Preparing ${episodes}`,
    (episodes: string) => `待转码 ${episodes}`,
  ],
  paused: ["paused for a take or an export", "录制或导出期间暂停"],
  earlierJobs: [
    (count: number) => `Show ${count} earlier`,
    (count: number) => `显示更早的 ${count} 项`,
  ],
  forgotten: [
    "The backpack no longer knows this job: it has restarted, or the job is old. Start it again if you still need it.",
    "背包已没有该作业的记录：可能已重启，或作业已过期。如仍需要，请重新发起。",
  ],
  carriesOn: [
    "It carries on if you close this, or the browser.",
    "关闭此窗口或浏览器不会中断作业。",
  ],
  resumesIn: [(time: string) => `carries on in ${time}`, (time: string) => `${time} 后继续`],
  usedOfTakes: ["Used of the takes", "录制内容的使用量"],
  datasetEpisodes: ["Episodes in the dataset", "数据集中的条数"],
  cutTakes: [
    (count: number) => `Takes used in part (${count})`,
    (count: number) => `仅部分使用的数据（${count}）`,
  ],
  cancelJob: ["Cancel the job", "取消作业"],
  download: ["Download", "下载"],
  expired: ["The download has expired. Export again.", "下载已过期，请重新导出。"],
  notices: [(count: number) => `Notices (${count})`, (count: number) => `提示（${count}）`],
  duration: ["Duration", "时长"],
  rows: ["Rows", "帧数"],
  invalidRows: ["Rows that bridge a short gap", "跨过短暂中断的帧"],
  cameras: ["Cameras", "相机"],
  size: ["Size", "大小"],
  location: ["Location", "位置"],

  startExport: ["Start export", "开始导出"],
  tasks: ["Tasks, as one dataset", "合并为一个数据集的任务"],
  format: ["Format", "格式"],
  options: ["Options", "更多选项"],
  changed: [(count: number) => `${count} changed`, (count: number) => `已修改 ${count} 项`],
  asProject: ["As in the project", "沿用项目设置"],
  precheck: ["Pre-check", "预检"],
  checking: ["Checking…", "检查中…"],
  precheckOutdated: [
    "The episodes have changed since the pre-check. Look at it again, then start.",
    "预检之后数据已有变化。请重新查看预检结果，然后再开始。",
  ],
  checkAgain: ["Check again", "重新检查"],
  included: [
    (count: number, all: number) => `${count} of ${all} included`,
    (count: number, all: number) => `共 ${all} 条，包含 ${count} 条`,
  ],
  cutInto: [
    (cuts: number, episodes: number) =>
      `${cuts} cut${cuts === 1 ? "" : "s"}, leaving ${episodes} episode${episodes === 1 ? "" : "s"}`,
    (cuts: number, episodes: number) => `剪掉 ${cuts} 处，导出为 ${episodes} 条`,
  ],
  fine: ["OK", "正常"],
  blocked: ["Blocked", "无法导出"],
  leftOut: ["Left out", "已排除"],
  skipBlocked: ["Leave out the blocked episodes", "跳过无法导出的数据"],
  noRecipe: [
    "Some tactile sensors were recorded without a recipe. Supply one now, or export raw images. The dataset records which you did.",
    "部分触觉传感器在录制时没有校正参数。可以现在提供，或导出未校正的原始图像。数据集会记录所选方式。",
  ],
  supplyRecipes: ["Choose recipe files", "选择校正文件"],
  recipeNames: ["One for each sensor, named SERIAL.json", "每个传感器一个，命名为“序列号.json”"],
  recipeForAll: [
    "Use this recipe for every sensor that has none",
    "将该文件用于所有缺少参数的传感器",
  ],
  notARecipe: [
    (file: string) => `${file} is not a recipe in JSON.`,
    (file: string) => `${file} 不是 JSON 格式的校正文件。`,
  ],
  noLens: [
    "This project undistorts the wrist cameras, and some were recorded without a lens calibration of their own. Choose what to do. The dataset records your choice.",
    "该项目会对腕部图像去畸变，但部分相机在录制时没有自己的镜头标定。请选择处理方式，数据集会记录所选方式。",
  ],
  rawWrist: ["Export the wrist cameras without undistortion", "导出未去畸变的腕部图像"],
  referenceLens: ["Undistort with the maker's typical lens", "使用厂商的参考镜头参数去畸变"],
  referenceLensHint: [
    "It is not this camera's, so straight lines may stay a little bent.",
    "这并非本相机的标定，直线可能仍略有弯曲。",
  ],
  rawTactile: ["Export raw tactile images", "导出原始触觉图像"],

  startUpload: ["Start upload", "开始上传"],
  destination: ["Destination", "目的地"],
  choose: ["Choose…", "请选择…"],
  setOneUp: ["Set up a destination", "添加目的地"],
  removed: [(name: string) => `${name} (removed)`, (name: string) => `${name}（已移除）`],
  sendDataset: ["Dataset", "数据集"],
  sendDatasetHint: ["Adds only the episodes that it lacks.", "仅追加目的地尚未包含的数据。"],
  sendRaw: ["Raw files", "原始文件"],
  sendRawHint: ["Large, but an archived episode can be restored.", "体积较大，但归档后可以恢复。"],
  autoArchive: ["Archive afterwards", "上传后自动归档"],
  autoArchiveHint: [
    "Frees the disk. Sends and verifies the raw files first.",
    "先上传并校验原始文件，再释放本机空间。",
  ],

  allUploaded: [
    (episodes: string) => `All that is uploaded: ${episodes}`,
    (episodes: string) => `所有已上传的数据：${episodes}`,
  ],
  archives: [
    "Archiving frees this device's disk. A raw file is deleted only once its copy at a destination is verified, and is uploaded first if it has none. The episodes still count, and can be restored.",
    "归档可释放本机空间。只有目的地上的副本通过校验后，才会删除原始文件；尚无副本的会先上传。数据仍计入数量，并且可以恢复。",
  ],
  rawGoesTo: ["Send the raw files to", "原始文件上传到"],
  asBefore: ["Where each was uploaded, or the project's", "各自上传过的目的地，或项目的默认目的地"],
  giveUpInstead: ["Give up the raw files instead…", "改为放弃原始文件…"],
  giveUp: ["Give up the raw files", "放弃原始文件"],
  givesUp: [
    "Their raw files are deleted at once. Nothing is uploaded and nothing goes to the trash, so they can never be restored, played or exported again. They still count.",
    "原始文件将立即删除，既不上传，也不进入回收站，此后无法恢复、回放或再次导出。数据仍计入数量。",
  ],
  onlyHere: [
    (episodes: string) => `Not in any uploaded dataset either: ${episodes}.`,
    (episodes: string) => `其中 ${episodes}也不在任何已上传的数据集中。`,
  ],
  loseForGood: ["Destroy the only raw copy", "我确认销毁唯一的原始文件"],

  aboutDestinations: ["Where uploads can go.", "数据可以上传到以下位置。"],
  noDestinations: ["There is no destination yet.", "还没有上传目的地。"],
  addDestination: ["Add destination", "添加目的地"],
  editDestination: ["Edit destination", "编辑目的地"],
  name: ["Name", "名称"],
  nameRule: ["Letters, digits, dots and hyphens", "仅限字母、数字、点和连字符"],
  nameTaken: ["A destination has that name already.", "已存在同名的目的地。"],
  kind: ["Kind", "类型"],
  optional: ["Optional", "可留空"],
  writeOnly: [
    "Secrets stay on the backpack and are never shown again, so each edit asks for them anew.",
    "密钥仅保存在背包上且不再显示，因此每次编辑都需重新输入。",
  ],
  verify: ["Verify", "验证"],
  verifying: ["Verifying…", "验证中…"],
  verified: ["The destination works.", "目的地可用。"],
  remove: ["Remove", "移除"],
  removes: [
    "The backpack forgets it and its secrets. What was uploaded stays there, but cannot be restored until you add it again under this name.",
    "背包将删除该目的地及其密钥。已上传的数据不受影响，但需以相同名称重新添加后才能恢复。",
  ],
  bindings: ["Each project's destination", "各项目的默认目的地"],
});
