import { t } from "../core/language";
import { actionSources, slotName } from "../core/names";
import type { Schema } from "../core/schema";
import { SIDES } from "../scene/frame";
import { Badge } from "../ui/Badge";
import { Checkbox, including } from "../ui/Checkbox";
import { ChoiceField, optionsOf, SelectField, Switch } from "../ui/fields";

const formatHints = () => ({
  "lerobot-v3": t("For lerobot 0.4 and later."),
  "lerobot-v2.1": t("For lerobot 0.3, with each episode's quality and review."),
  mcap: t("Aligned training files, not the raw recordings."),
});

const optionNames = () => ({
  skip_suspect: t("Leave out episodes with a flag"),
  include_failed: t("Keep episodes that failed review"),
  trim_idle: t("Trim the idle start and end"),
  join_videos: t("Join the videos"),
  codec: t("Video codec"),
  segments: t("Subtask segments"),
  tcp_frame: t("Left gripper's axes"),
  action_source: t("Actions come from"),
  without_cameras: t("Cameras"),
});

const segmentChoices = () => ({
  off: t.inContext("no segments", "None"),
  strict: t("A failed subtask drops the long episode"),
  loosen: t("A failed subtask drops only its segment"),
});

const tcpFrames = () => ({
  "same-axes": t("The same as the right's"),
  "mirrored-v1": t("Mirrored (mirrored-v1)"),
});

export type Options = Omit<Schema<"TaskExport">, "episodes" | "precheck_id">;
export type OptionsProps = { options: Options; change: (changes: Partial<Options>) => void };

export const DEFAULT_OPTIONS: Omit<Options, "format"> = {
  codec: "h264",
  tcp_frame: "same-axes",
  action_source: null,
  segments: "off",
  join_videos: false,
  trim_idle: false,
  without_cameras: [],
  skip_suspect: false,
  include_failed: false,
  skip_blocked: false,
  raw_tactile: false,
  recipes: {},
  raw_wrist: false,
  reference_lens: false,
  lenses: {},
};

const FORMATS: Record<Options["format"], string> = {
  "lerobot-v3": "LeRobot v3.0",
  "lerobot-v2.1": "LeRobot v2.1",
  mcap: "MCAP",
};
const CODECS: Record<Options["codec"], string> = { h264: "H.264", av1: "AV1" };
const EYES = {
  dual_gripper: [],
  dual_gripper_stereo: ["head_left", "head_right"],
  dual_gripper_right_eye: ["head_right"],
};

function slotsOf({ capture_mode: mode, robot }: Schema<"CaptureSettings">): string[] {
  if (mode === "robot") return Object.keys(robot?.cameras ?? {});
  const ofGripper = (side: string) => [
    `${side}_wrist`,
    `${side}_tactile_left`,
    `${side}_tactile_right`,
  ];
  return [...SIDES.flatMap(ofGripper), ...EYES[mode]];
}

type Props = OptionsProps & {
  settings: Schema<"CaptureSettings">;
  /** A dataset that grows by uploads cannot have its videos joined. */
  grows?: boolean;
};

/** The format, and folded away under it, the options that apply. */
export function OptionFields({ options, change, settings, grows }: Props) {
  const changed = optionsOf(optionNames()).filter(
    ([key]) => String(options[key]) !== String(DEFAULT_OPTIONS[key]),
  );

  function bind<Key extends keyof ReturnType<typeof optionNames>>(key: Key) {
    const onChange = (value: Options[Key]) => change({ [key]: value });
    return { label: optionNames()[key], value: options[key], onChange };
  }

  return (
    <>
      <ChoiceField
        label={t("Format")}
        hint={formatHints()[options.format]}
        options={optionsOf(FORMATS)}
        value={options.format}
        onChange={(format) => change({ format, join_videos: false })}
      />
      <details>
        <summary>
          {t("Options")}{" "}
          {changed.length > 0 && (
            <Badge tone="info">{t("{count} changed", { count: changed.length })}</Badge>
          )}
        </summary>
        <div class="columns">
          <Switch {...bind("skip_suspect")} />
          <Switch {...bind("include_failed")} />
          <Switch {...bind("trim_idle")} hint={t("Encodes the videos again.")} />
          {options.format === "lerobot-v3" && !grows && (
            <Switch {...bind("join_videos")} hint={t("For StreamingLeRobotDataset.")} />
          )}
          <ChoiceField
            {...bind("codec")}
            hint={t("AV1 is slower to encode.")}
            options={optionsOf(CODECS)}
          />
          <SelectField
            {...bind("segments")}
            hint={t("Adds a short episode for each subtask.")}
            options={optionsOf(segmentChoices())}
          />
          {settings.robot ? (
            <SelectField
              label={t("Actions come from")}
              options={[["", t("As in the project")], ...optionsOf(actionSources())]}
              value={options.action_source ?? ""}
              onChange={(source) => change({ action_source: source || null })}
            />
          ) : (
            <SelectField {...bind("tcp_frame")} options={optionsOf(tcpFrames())} />
          )}
        </div>
        <fieldset class="field">
          <legend>{t("Cameras")}</legend>
          <div class="ticks">
            {slotsOf(settings).map((slot) => (
              <Checkbox
                key={slot}
                value={!options.without_cameras.includes(slot)}
                onChange={(on) =>
                  change({ without_cameras: including(options.without_cameras, slot, !on) })
                }
              >
                {slotName(slot)}
              </Checkbox>
            ))}
          </div>
        </fieldset>
      </details>
    </>
  );
}
