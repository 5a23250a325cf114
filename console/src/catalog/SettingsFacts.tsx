import { words } from "../core/language";
import {
  CAPTURE_MODES,
  HEADSET_IMAGES,
  MOUNTS,
  QUALITIES,
  recordsHeadsetVideo,
  SETTING_NAMES,
  TACTILE_ORIENTATIONS,
} from "../core/names";
import type { Schema } from "../core/schema";
import { Facts } from "../ui/Card";

type Row = [string, string | null];

const t = words({
  yes: ["Yes", "是"],
  no: ["No", "否"],
  wristCameras: ["Wrist cameras", "腕部相机"],
  tactileSensors: ["Tactile sensors", "触觉传感器"],
  datasetRate: ["Dataset rate", "数据集帧率"],
});

/** A project's frozen capture settings: those that apply in its mode. */
export function SettingsFacts({ project }: { project: Schema<"Project"> }) {
  const { settings } = project;
  const headset: Row[] = [
    [SETTING_NAMES.eye_resolution, settings.eye_resolution.replace("x", " × ")],
    [SETTING_NAMES.headset_image, HEADSET_IMAGES[settings.headset_image]],
    [SETTING_NAMES.mount, MOUNTS[settings.mount]],
  ];
  const grippers: Row[] = [
    [t.wristCameras, "640 × 480, 30 fps"],
    [SETTING_NAMES.undistort_wrist, settings.undistort_wrist ? t.yes : t.no],
    [t.tactileSensors, "640 × 480, 120 fps"],
    [SETTING_NAMES.rectify_tactile, settings.rectify_tactile ? t.yes : t.no],
    [SETTING_NAMES.tactile_orientation, TACTILE_ORIENTATIONS[settings.tactile_orientation]],
  ];
  const rows: Row[] = [
    [SETTING_NAMES.capture_mode, CAPTURE_MODES[settings.capture_mode]],
    ...(recordsHeadsetVideo(settings.capture_mode) ? headset : []),
    ...(settings.robot ? [[CAPTURE_MODES.robot, settings.robot.robot_type] as Row] : grippers),
    [SETTING_NAMES.quality, QUALITIES[settings.quality]],
    [t.datasetRate, `${settings.robot?.fps ?? 30} fps`],
    [SETTING_NAMES.max_take_minutes, String(project.max_take_minutes)],
    [SETTING_NAMES.destination, project.destination],
  ];
  return <Facts rows={rows} />;
}
