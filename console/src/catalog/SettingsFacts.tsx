import { t } from "../core/language";
import {
  actionSources,
  captureModes,
  headsetImages,
  mounts,
  qualityNames,
  recordsHeadsetVideo,
  settingNames,
  tactileOrientations,
} from "../core/names";
import type { Schema } from "../core/schema";
import { Facts } from "../ui/Card";

type Row = [string, string | null];

/** A project's capture settings: those that apply in its mode. */
export function SettingsFacts({ project }: { project: Schema<"Project"> }) {
  const { settings } = project;
  const headset: Row[] = [
    [settingNames().eye_resolution, settings.eye_resolution.replace("x", " × ")],
    [settingNames().headset_image, headsetImages()[settings.headset_image]],
    [settingNames().mount, mounts()[settings.mount]],
  ];
  const grippers: Row[] = [
    [t("Wrist cameras"), `${settings.wrist_resolution.replace("x", " × ")}, 30 fps`],
    [settingNames().undistort_wrist, settings.undistort_wrist ? t("Yes") : t("No")],
    [t("Tactile sensors"), "640 × 480, 120 fps"],
    [settingNames().rectify_tactile, settings.rectify_tactile ? t("Yes") : t("No")],
    [settingNames().tactile_orientation, tactileOrientations()[settings.tactile_orientation]],
  ];
  const ofRobot = (robot: Schema<"RobotSchema-Output">): Row[] => [
    [t("Robot"), robot.robot_type],
    [t("Actions come from"), actionSources()[robot.action_source]],
  ];
  const rows: Row[] = [
    [settingNames().capture_mode, captureModes()[settings.capture_mode]],
    ...(recordsHeadsetVideo(settings.capture_mode) ? headset : []),
    ...(settings.robot ? ofRobot(settings.robot) : grippers),
    [settingNames().quality, qualityNames()[settings.quality]],
    [t("Dataset rate"), `${settings.robot?.fps ?? 30} fps`],
    [settingNames().max_take_minutes, String(project.max_take_minutes)],
    [settingNames().destination, project.destination],
  ];
  return <Facts rows={rows} />;
}
