import { words } from "../core/language";

export const t = words({
  robot_type: ["Robot type", "机器人型号"],
  fps: ["Rows a second", "数据集帧率"],
  min_episode_frames: ["Fewest rows of an episode", "单条最少帧数"],
  action_source: ["Actions come from", "动作来源"],
  arm: ["Arm", "机械臂"],
  joints: ["Joints, in order", "关节（按顺序）"],
  addArm: ["Add an arm", "添加机械臂"],
  removeArm: ["Remove the last arm", "移除最后一个机械臂"],
  camera: ["Camera", "相机"],
  source: ["Device or MJPEG address", "设备或 MJPEG 地址"],
  secretKept: [
    "A password or key in an address stays on the backpack, and is never shown again.",
    "地址中的密码或密钥仅保存在背包上，不会再显示。",
  ],
  cameras: ["Cameras", "相机"],
  changeSource: ["Change address", "修改地址"],
  newSource: ["New address, in full", "完整的新地址"],
  sourceSaved: ["The address is saved.", "地址已保存。"],
  width: ["Width", "宽"],
  height: ["Height", "高"],
  cameraFps: ["Frame rate", "帧率"],
  addCamera: ["Add a camera", "添加相机"],
  removeCamera: ["Remove the last camera", "移除最后一个相机"],
  qpos: ["Column of the joints", "关节状态列"],
  eef: ["Column of the end effectors", "末端状态列"],
  action_qpos: ["Column of the joint commands", "关节指令列"],
  action_eef: ["Column of the end-effector commands", "末端指令列"],
  absent: ["Blank: the robot has none", "留空表示没有此数据"],
  namedTwice: [(name: string) => `${name} is named twice.`, (name: string) => `${name} 重复。`],
});

export const ACTION_SOURCES = words({
  command: ["The recorded commands", "录制的指令"],
  next_state: ["The next row's state", "下一帧的状态"],
});
