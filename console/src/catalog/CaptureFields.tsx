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
import { ChoiceField, optionsOf, SelectField, Switch, TextField } from "../ui/fields";
import { LongestTakeField } from "./LongestTakeField";
import { t } from "./words";

export type ProjectDraft = Omit<Schema<"NewProject-Input">, "robot" | "destination">;

export const BLANK_PROJECT: ProjectDraft = {
  name: "",
  capture_mode: "dual_gripper_stereo",
  eye_resolution: "640x480",
  headset_image: "fisheye",
  mount: "head",
  quality: "standard",
  rectify_tactile: true,
  tactile_orientation: "landscape",
  undistort_wrist: false,
  max_take_minutes: 30,
};

const EYE_RESOLUTIONS = { "640x480": "640 × 480", "1024x768": "1024 × 768" };

type Props = {
  draft: ProjectDraft;
  onChange: (draft: ProjectDraft) => void;
  handheldOnly?: boolean;
};

/** A new project's name and capture settings, for a backpack or for a fleet's campaign. */
export function CaptureFields({ draft, onChange, handheldOnly }: Props) {
  const modes = optionsOf(CAPTURE_MODES).filter(([mode]) => !(handheldOnly && mode === "robot"));

  function bind<Key extends Exclude<keyof ProjectDraft, "name">>(key: Key) {
    const set = (value: ProjectDraft[Key]) => onChange({ ...draft, [key]: value });
    return { label: SETTING_NAMES[key], value: draft[key], onChange: set };
  }

  return (
    <>
      <TextField
        label={t.projectName}
        required
        maxLength={200}
        value={draft.name}
        onChange={(name) => onChange({ ...draft, name })}
      />
      <SelectField {...bind("capture_mode")} options={modes} />
      {recordsHeadsetVideo(draft.capture_mode) && (
        <>
          <ChoiceField {...bind("eye_resolution")} options={optionsOf(EYE_RESOLUTIONS)} />
          <ChoiceField {...bind("headset_image")} options={optionsOf(HEADSET_IMAGES)} />
          <ChoiceField {...bind("mount")} options={optionsOf(MOUNTS)} />
        </>
      )}
      <ChoiceField {...bind("quality")} options={optionsOf(QUALITIES)} />
      {draft.capture_mode !== "robot" && (
        <>
          <Switch {...bind("rectify_tactile")} hint={t.onExport} />
          <Switch {...bind("undistort_wrist")} hint={t.onExport} />
          <ChoiceField
            {...bind("tactile_orientation")}
            options={optionsOf(TACTILE_ORIENTATIONS)}
            disabled={!draft.rectify_tactile}
          />
        </>
      )}
      <LongestTakeField {...bind("max_take_minutes")} />
    </>
  );
}
