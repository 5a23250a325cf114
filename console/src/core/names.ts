/** The words for the rig's parts and a project's settings, which every page shares. */

import { words } from "./language";

export const SIDE_NAMES = words({ left: ["Left", "左"], right: ["Right", "右"] });

export const GRIPPER_NAMES = words({
  left: ["Left gripper", "左夹爪"],
  right: ["Right gripper", "右夹爪"],
});

const SLOTS = words({
  left_wrist: ["Left fisheye", "左腕鱼眼"],
  right_wrist: ["Right fisheye", "右腕鱼眼"],
  left_tactile_left: ["Left · left finger", "左夹爪 · 左指"],
  left_tactile_right: ["Left · right finger", "左夹爪 · 右指"],
  right_tactile_left: ["Right · left finger", "右夹爪 · 左指"],
  right_tactile_right: ["Right · right finger", "右夹爪 · 右指"],
  head_left: ["Left eye", "头显左眼"],
  head_right: ["Right eye", "头显右眼"],
});

/** A robot's cameras go by their own names. */
export function slotName(slot: string): string {
  return Object.hasOwn(SLOTS, slot) ? SLOTS[slot as keyof typeof SLOTS] : slot;
}

const SENSORS = words({
  head: ["Head", "头显"],
  headset: ["Headset", "头显"],
  left_tracker: ["Left tracker", "左追踪器"],
  right_tracker: ["Right tracker", "右追踪器"],
  left_gripper: ["Left gripper", "左夹爪"],
  right_gripper: ["Right gripper", "右夹爪"],
  left_encoder: ["Left encoder", "左夹爪编码器"],
  right_encoder: ["Right encoder", "右夹爪编码器"],
  left_imu: ["Left IMU", "左夹爪 IMU"],
  right_imu: ["Right IMU", "右夹爪 IMU"],
});

/** What a flag is about: a camera, a sensor or a robot's stream. */
export function streamName(stream: string): string {
  return Object.hasOwn(SENSORS, stream)
    ? SENSORS[stream as keyof typeof SENSORS]
    : slotName(stream);
}

export const SETTING_NAMES = words({
  capture_mode: ["Capture mode", "采集模式"],
  eye_resolution: ["Resolution per eye", "单眼分辨率"],
  headset_image: ["Headset image source", "头显图像来源"],
  mount: ["Headset mount", "头显佩戴方式"],
  quality: ["Export quality", "导出画质"],
  rectify_tactile: ["Rectify tactile images", "校正触觉图像"],
  tactile_orientation: ["Tactile orientation", "触觉图像方向"],
  undistort_wrist: ["Undistort the wrist fisheye", "腕部鱼眼去畸变"],
  max_take_minutes: ["Longest take (minutes)", "单条最长时长（分钟）"],
  destination: ["Upload destination", "上传目的地"],
});

export const CAPTURE_MODES = words({
  dual_gripper: ["Dual gripper", "双夹爪"],
  dual_gripper_stereo: ["Dual gripper + stereo headset", "双夹爪 + 头显双目"],
  dual_gripper_right_eye: ["Dual gripper + headset right eye", "双夹爪 + 头显右眼"],
  robot: ["Robot", "机器人"],
});

export const HEADSET_IMAGES = words({
  fisheye: ["Fisheye", "鱼眼"],
  undistorted: ["Undistorted", "已去畸变"],
});

export const MOUNTS = words({ head: ["On head", "头戴"], neck: ["Around neck", "挂脖"] });

export const QUALITIES = words({
  high: ["High", "高画质"],
  standard: ["Standard", "标准"],
  compact: ["Compact", "紧凑"],
});

export const TACTILE_ORIENTATIONS = words({
  landscape: ["700 × 400", "700 × 400"],
  portrait: ["400 × 700", "400 × 700"],
});

export function recordsHeadsetVideo(mode: keyof typeof CAPTURE_MODES): boolean {
  return mode === "dual_gripper_stereo" || mode === "dual_gripper_right_eye";
}
