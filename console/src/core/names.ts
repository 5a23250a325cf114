/** The words for the rig's parts and a project's settings, which every page shares. */

import { t } from "./language";
import type { Schema } from "./schema";

/** For a key that may be none of the table's, such as a name that a user chose. */
export function nameIn(names: Record<string, string>, key: string): string | undefined {
  return Object.hasOwn(names, key) ? names[key] : undefined;
}

export const sideNames = () => ({
  left: t.inContext("side", "Left"),
  right: t.inContext("side", "Right"),
});

export const gripperNames = () => ({
  left: t("Left gripper"),
  right: t("Right gripper"),
});

const slotNames = () => ({
  left_wrist: t("Left fisheye"),
  right_wrist: t("Right fisheye"),
  left_tactile_left: t("Left · left finger"),
  left_tactile_right: t("Left · right finger"),
  right_tactile_left: t("Right · left finger"),
  right_tactile_right: t("Right · right finger"),
  head_left: t("Left eye"),
  head_right: t("Right eye"),
});

const sensorNames = () => ({
  head: t("Head"),
  headset: t("Headset"),
  head_h264: t("Headset video"),
  left_tracker: t("Left tracker"),
  right_tracker: t("Right tracker"),
  left: t("Left gripper"),
  right: t("Right gripper"),
  left_gripper: t("Left gripper"),
  right_gripper: t("Right gripper"),
  left_encoder: t("Left jaw sensor"),
  right_encoder: t("Right jaw sensor"),
  left_imu: t("Left motion sensor"),
  right_imu: t("Right motion sensor"),
  events: t("Marks and events"),
  qpos: t("Joint positions"),
  eef: t("Tool poses"),
  action_qpos: t("Joint commands"),
  action_eef: t("Tool commands"),
});

/** A project's `settings.robot`. Its cameras keep the names that their user gave. */
export type Robot = { cameras: object } | null | undefined;

export const isOwn = (stream: string, robot: Robot) =>
  !!robot && Object.hasOwn(robot.cameras, stream);

export function slotName(slot: string, robot?: Robot): string {
  return isOwn(slot, robot) ? slot : (nameIn(slotNames(), slot) ?? slot);
}

export const isTactile = (slot: string, robot: Robot) => !robot && slot.includes("_tactile_");

/** A camera, a sensor or a robot's stream, or several with commas between, as a flag lists them. */
export function streamName(stream: string, robot?: Robot): string {
  const one = (each: string) =>
    isOwn(each, robot) ? each : (nameIn(sensorNames(), each) ?? slotName(each));
  return stream.split(",").map(one).join(t.inContext("list", ", "));
}

export const ROBOT_STREAMS = ["qpos", "eef", "action_qpos", "action_eef"] as const;

/** Those of the values in the `qpos` stream. */
export function jointNames({ arms, names }: Schema<"RobotSchema-Output">): string[] {
  const ofArms = Object.entries(arms).flatMap(([arm, joints]) =>
    joints.map((joint) => `${arm}.${joint}`),
  );
  return names?.qpos ?? ofArms;
}

export const settingNames = () => ({
  capture_mode: t("Capture mode"),
  eye_resolution: t("Resolution per eye"),
  wrist_resolution: t("Wrist resolution"),
  headset_image: t("Headset image source"),
  mount: t("Headset mount"),
  quality: t("Export quality"),
  rectify_tactile: t("Rectify tactile images"),
  tactile_orientation: t("Tactile orientation"),
  undistort_wrist: t("Undistort the wrist fisheye"),
  max_take_minutes: t("Longest take (minutes)"),
  destination: t("Upload destination"),
});

export const captureModes = () => ({
  dual_gripper: t("Dual gripper"),
  dual_gripper_stereo: t("Dual gripper + stereo headset"),
  dual_gripper_right_eye: t("Dual gripper + headset right eye"),
  robot: t("Robot"),
});

export const headsetImages = () => ({
  fisheye: t("Fisheye"),
  undistorted: t("Undistorted"),
});

export const mounts = () => ({ head: t("On head"), neck: t("Around neck") });

export const qualityNames = () => ({
  high: t("High"),
  standard: t("Standard"),
  compact: t("Compact"),
});

export const tactileOrientations = () => ({
  landscape: "700 × 400",
  portrait: "400 × 700",
});

export function recordsHeadsetVideo(mode: Schema<"CaptureMode">): boolean {
  return mode === "dual_gripper_stereo" || mode === "dual_gripper_right_eye";
}

export const actionSources = () => ({
  command: t("The recorded commands"),
  next_state: t("The next row's state"),
});

export const stateNames = () => ({
  standby: t("Standby"),
  starting: t("Starting…"),
  recording: t("Recording"),
  saving: t("Saving…"),
  confirm_delete: t("Delete the last episode?"),
  cooldown: t("Deleted"),
});

export const gateNames = (): Record<string, string> => ({
  disk: t("Disk space"),
  task: t("Task"),
  grippers: t("Grippers"),
  headset: t("Headset"),
  trackers: t("Trackers"),
  video_params: t("Video settings"),
  video_clock: t("Video clock"),
  anchor: t("World frame"),
  tracker_sides: t("Left and right"),
  start_pose: t("Starting pose"),
  streams: t("Robot streams"),
  cameras: t("Cameras"),
});
