import { words } from "../core/language";
import type { Schema } from "../core/schema";

export const LENS_SOURCES = words<Record<Schema<"FisheyeSource">, string>>({
  own: ["Its own", "本机标定"],
  reference: ["Only the maker's reference values", "仅有厂商参考值"],
  other_size: ["Only for another picture size", "仅有其他分辨率的标定"],
  none: ["Not calibrated", "未标定"],
});

export const t = words({
  notCalibrated: ["Not calibrated", "未标定"],
  notDuringTake: ["Calibration is not possible during a take.", "录制期间无法标定。"],
  start: ["Start", "开始"],
  again: ["Begin again", "重新开始"],
  columns: ["Across", "横向"],
  rows: ["Down", "纵向"],

  jaws: ["Zero and travel", "零位与行程"],
  zeroInDoubt: ["Zero in doubt: calibrate again", "零位存疑，请重新标定"],
  openJaws: [
    "Step 1 of 2. Open the jaws fully, and hold them against the stop.",
    "第 1 步（共 2 步）：将夹爪完全张开，并保持在限位处。",
  ],
  closeJaws: [
    "Step 2 of 2. Close the jaws on nothing, and keep them closed until the result shows.",
    "第 2 步（共 2 步）：空夹闭合，并保持到显示结果为止。",
  ],
  areOpen: ["They are open", "已张开"],
  areClosed: ["They are closed", "已闭合"],
  zeroed: [
    (travel: string) => `Zeroed. The travel is ${travel} rad.`,
    (travel: string) => `已置零，行程为 ${travel} rad。`,
  ],

  fisheye: ["Fisheye lens", "鱼眼内参"],
  showBoard: [
    "Hold a flat checkerboard still near each edge and in the middle, tilted in many ways. Count its inner corners, not its squares.",
    "将平整的棋盘格依次静止放在画面各边缘和中央，并变换倾角。请填写内角点数，而非方格数。",
  ],
  takePicture: ["Take a picture", "拍摄"],
  pictures: [
    (count: number, needed: number) => `${count} taken, at least ${needed} needed`,
    (count: number, needed: number) => `已拍 ${count} 张，至少需要 ${needed} 张`,
  ],
  fitLens: ["Solve and write", "求解并写入"],
  lensWritten: [
    (error: string) => `Written to the gripper and read back. Reprojection error: ${error} px.`,
    (error: string) => `已写入夹爪并回读确认。重投影误差：${error} 像素。`,
  ],

  tactile: ["Tactile recipe", "触觉校正"],
  method: ["Method", "方式"],
  fourCorners: ["Four corners", "四角点"],
  pinPlate: ["Plate of pins", "针板"],
  grid: [(size: string) => `Grid of ${size}`, (size: string) => `${size} 网格`],
  tapCorners: [
    "Tap the gel's corners: top left, top right, bottom right, bottom left. A further tap moves the nearest.",
    "依次点击凝胶的左上、右上、右下、左下角。再次点击可移动最近的角点。",
  ],
  pressPins: [
    "Press a plate of evenly spaced pins on the gel, and hold it.",
    "将等间距的针板均匀按在凝胶上并保持。",
  ],
  rawPicture: ["Raw picture", "原始画面"],
  noPicture: ["The sensor sends no picture.", "传感器没有画面。"],
  rectified: ["Rectified picture", "校正后画面"],
  checkPreview: [
    "This is how the gel will look in a dataset. Nothing is stored yet.",
    "这是数据集中凝胶的样子，目前尚未保存。",
  ],
  preview: ["Preview", "预览"],
  back: ["Back", "返回"],
  store: ["Store", "保存"],
  recipeStored: ["The recipe is stored.", "校正配方已保存。"],

  trackers: ["Tracker sides", "追踪器绑定"],
  unbound: ["By its serial", "按序列号推断"],
  noTracker: ["No tracker", "无追踪器"],
  waveOne: [
    "Lay one gripper down in the headset's view. Keep turning the other to and fro, and tap Start. It takes 3 seconds.",
    "将一个夹爪放在头显视野内，持续来回转动另一个，然后点击“开始”。需要 3 秒。",
  ],
  bound: ["Each tracker is bound to its gripper.", "追踪器已绑定到各自的夹爪。"],

  sharpness: ["Sharpness baseline", "清晰度基准"],
  aimLens: [
    "Clean the lens and point it at the lit workplace for 3 seconds. Takes that are far less sharp will be flagged.",
    "清洁镜头，对准光线充足的工作台 3 秒。清晰度远低于此的数据将被标记。",
  ],
  baselineIs: [
    (value: string) => `The baseline is ${value}.`,
    (value: string) => `清晰度基准为 ${value}。`,
  ],

  latency: ["Camera latency", "相机延迟"],
  measured: [(ms: string) => `Measured: ${ms} ms`, (ms: string) => `实测 ${ms} ms`],
  notMeasured: ["Not measured; exports estimate it", "未测量，导出时估计"],
  waveGripper: [
    "Point the gripper at a still scene a few steps away. Keep turning it left and right in an uneven rhythm, and tap Start. It takes 6 seconds.",
    "将夹爪对准几步之外的静止场景，以不均匀的节奏持续左右转动，然后点击“开始”。需要 6 秒。",
  ],
  waveHead: [
    "Face a still scene. Keep turning your head left and right in an uneven rhythm, and tap Start. It takes 6 seconds.",
    "面向静止场景，以不均匀的节奏持续左右转头，然后点击“开始”。需要 6 秒。",
  ],
});
