import { words } from "../core/language";

export const t = words({
  create: ["Create", "创建"],
  save: ["Save", "保存"],

  newProject: ["New project", "新建项目"],
  projectName: ["Project name", "项目名称"],
  frozen: [
    "Capture settings are frozen once the project exists. For others, create another project.",
    "项目创建后采集配置即固定。如需其他配置，请新建项目。",
  ],
  onExport: ["On export. The recording stays raw.", "导出时处理，录制的仍是原始图像。"],
  longestTakeHint: [
    "A take is stopped and saved at this length. You can change it later.",
    "达到此时长将自动停止并保存。之后仍可修改。",
  ],
  askEachTime: ["Choose at each upload", "每次上传时选择"],

  newTask: ["New task", "新建任务"],
  editTask: ["Edit task", "编辑任务"],
  taskName: ["Task name", "任务名称"],
  taskNameRule: ["Lowercase letters, digits and hyphens", "仅限小写字母、数字和连字符"],
  instruction: ["Instruction", "任务指令"],
  instructionHint: [
    "A whole sentence. It becomes the dataset's language instruction.",
    "请写完整的句子，它将作为数据集的语言指令。",
  ],
  targetEpisodes: ["Target episodes", "目标条数"],
  targetEpisodesHint: ["Optional. Once met, recording is refused.", "可留空。达到后将拒绝录制。"],
  targetMinutes: ["Target minutes", "目标时长（分钟）"],
  targetMinutesHint: ["Optional. Only shows progress.", "可留空。仅用于显示进度。"],
});
