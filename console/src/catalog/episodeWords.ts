/** An episode's states and findings in words, for every page that shows one. */

import { words } from "../core/language";
import type { Schema } from "../core/schema";

export const EPISODE_STATES = words<Record<Schema<"EpisodeState">, string>>({
  ready: ["Ready", "就绪"],
  uploaded: ["Uploaded", "已上传"],
  archived: ["Archived", "已归档"],
  discarded: ["Discarded", "已废弃"],
});

export const VERDICTS = words<Record<Schema<"VerdictFilter">, string>>({
  none: ["Not reviewed", "未审核"],
  pass: ["Passed", "已通过"],
  fail: ["Failed review", "未通过"],
});

export const FLAG_NAMES = words<Record<Schema<"FlagCode">, string>>({
  episode_too_short: ["Too short", "时长过短"],
  missing_camera: ["Camera missing", "相机缺失"],
  tracking_lost: ["Tracking lost", "追踪丢失"],
  tracking_gap: ["Tracking gap", "追踪中断"],
  missing_tactile_recipe: ["No tactile recipe", "缺少触觉校正参数"],
  non_monotonic_timestamp: ["Time ran backwards", "时间戳倒退"],
  non_finite_value: ["Values that are not numbers", "存在无效数值"],
  invalid_image_shape: ["Wrong picture size", "图像尺寸错误"],
  missing_configured_column: ["Robot stream missing", "机器人数据流缺失"],
  invalid_vector_dim: ["Wrong vector length", "向量维度错误"],
  frame_count_mismatch: ["Video and table differ in length", "视频与数据表长度不一致"],
  camera_gap: ["Camera gap", "相机断流"],
  low_frame_rate: ["Low frame rate", "帧率过低"],
  bad_frames: ["Damaged frames", "存在坏帧"],
  frozen_camera: ["Frozen camera", "画面冻结"],
  blurred_camera: ["Blurred camera", "画面模糊"],
  pose_jump: ["Pose jump", "位姿跳变"],
  dropped_samples: ["Samples lost", "采样丢失"],
  jaw_zero: ["Jaw zero wrong", "夹爪零位有误"],
  borrowed_calibration: ["Borrowed calibration", "标定借用自其他数据"],
  rescued: ["Rescued", "已抢救"],
});

export const DISCARD_REASONS = words<Record<Schema<"DiscardReason">, string>>({
  headset_lost: ["The headset disconnected", "头显断开连接"],
  poses_silent: ["Poses stopped arriving", "位姿数据中断"],
  headset_video_silent: ["The headset's video stopped", "头显视频中断"],
  tracker_lost: ["A tracker disconnected", "追踪器断开连接"],
  gripper_lost: ["A gripper disconnected", "夹爪断开连接"],
  recentred: ["The headset recentred", "头显重置了坐标系"],
  disk_failed: ["The disk could not be written", "磁盘写入失败"],
  daemon_stopped: ["The daemon was stopped", "采集服务被停止"],
  daemon_killed: ["The daemon was killed", "采集服务意外退出"],
  power_lost: ["Power was lost", "设备断电"],
  file_cut: ["The file was cut short", "文件被截断"],
  lease_expired: ["The recording script went silent", "录制脚本失去响应"],
  vectors_lost: ["Its script could not deliver all the robot data", "脚本未能送达全部机器人数据"],
  stopped_by_hand: ["Stopped before its script could judge it", "脚本判定前被停止"],
});

export const STOP_REASONS = words({
  take_limit: ["Stopped at the longest take", "达到单条最长时长"],
  disk_nearly_full: ["Stopped before the disk was full", "磁盘将满，已自动停止"],
});

export const PHRASES = words({
  episode: [(number: number) => `Episode ${number}`, (number: number) => `第 ${number} 条`],
  episodes: [
    (count: number) => `${count.toLocaleString("en")} episode${count === 1 ? "" : "s"}`,
    (count: number) => `${count.toLocaleString("en")} 条数据`,
  ],
  timeLeft: [(time: string) => `about ${time} left`, (time: string) => `预计剩余 ${time}`],
});
