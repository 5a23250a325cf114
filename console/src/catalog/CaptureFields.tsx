import { t } from "../core/language";
import {
  captureModes,
  headsetImages,
  mounts,
  qualityNames,
  recordsHeadsetVideo,
  settingNames,
  tactileOrientations,
} from "../core/names";
import type { Schema } from "../core/schema";
import { ChoiceField, optionsOf, SelectField, Switch, TextField } from "../ui/fields";
import { binder } from "../ui/form";
import { LongestTakeField } from "./LongestTakeField";

export type ProjectForm = Omit<
  Schema<"NewProject-Input">,
  "robot" | "destination" | "trainer" | "target_arm"
>;

export const BLANK_PROJECT: ProjectForm = {
  name: "",
  capture_mode: "dual_gripper_stereo",
  eye_resolution: "640x480",
  wrist_resolution: "640x480",
  headset_image: "fisheye",
  mount: "head",
  quality: "standard",
  rectify_tactile: true,
  tactile_orientation: "landscape",
  undistort_wrist: false,
  max_take_minutes: 30,
};

const EYE_RESOLUTIONS = { "640x480": "640 × 480", "1024x768": "1024 × 768" };
const WRIST_RESOLUTIONS = { "640x480": "640 × 480", "1920x1080": "1920 × 1080" };

type Props = {
  form: ProjectForm;
  onChange: (form: ProjectForm) => void;
  handheldOnly?: boolean;
  /** For a project that exists, whose name and longest take are edited elsewhere. */
  settingsOnly?: boolean;
};

/** A new project's name and capture settings, for a backpack or for a fleet's campaign. */
export function CaptureFields({ form, onChange, handheldOnly, settingsOnly }: Props) {
  const modes = optionsOf(captureModes()).filter(([mode]) => !(handheldOnly && mode === "robot"));
  const field = binder(form, onChange);
  const bind = <Key extends Exclude<keyof ProjectForm, "name">>(key: Key) =>
    field(key, settingNames()[key]);

  return (
    <>
      {!settingsOnly && (
        <TextField {...field("name", t("Project name"))} required maxLength={200} />
      )}
      <SelectField {...bind("capture_mode")} options={modes} />
      {recordsHeadsetVideo(form.capture_mode) && (
        <>
          <ChoiceField {...bind("eye_resolution")} options={optionsOf(EYE_RESOLUTIONS)} />
          <ChoiceField {...bind("headset_image")} options={optionsOf(headsetImages())} />
          <ChoiceField {...bind("mount")} options={optionsOf(mounts())} />
        </>
      )}
      <ChoiceField {...bind("quality")} options={optionsOf(qualityNames())} />
      {form.capture_mode !== "robot" && (
        <>
          <ChoiceField
            {...bind("wrist_resolution")}
            options={optionsOf(WRIST_RESOLUTIONS)}
            hint={t("Each has its own calibration, and their takes cannot share a dataset.")}
          />
          <Switch {...bind("rectify_tactile")} hint={t("On export. The recording stays raw.")} />
          <Switch {...bind("undistort_wrist")} hint={t("On export. The recording stays raw.")} />
          <ChoiceField
            {...bind("tactile_orientation")}
            options={optionsOf(tactileOrientations())}
            disabled={!form.rectify_tactile}
          />
        </>
      )}
      {!settingsOnly && <LongestTakeField {...bind("max_take_minutes")} />}
    </>
  );
}
