import { ACTION_SOURCES } from "../catalog/robotWords";
import { slotName } from "../core/names";
import type { Schema } from "../core/schema";
import { SIDES } from "../scene/frame";
import { Badge } from "../ui/Badge";
import { ChoiceField, optionsOf, SelectField, Switch } from "../ui/fields";
import { including, Tick } from "../ui/Tick";
import { type Dataset, type Options, PLAIN } from "./dataset";
import { FORMAT_HINTS, OPTION_HINTS, OPTION_NAMES, SEGMENTS, TCP_FRAMES, t } from "./words";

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

type Props = {
  dataset: Dataset;
  settings: Schema<"CaptureSettings">;
  /** A dataset that grows by uploads cannot have its videos joined. */
  grows?: boolean;
};

/** The format, and folded away under it, the options that apply. */
export function OptionFields({ dataset: { options, change }, settings, grows }: Props) {
  const changed = optionsOf(OPTION_NAMES).filter(
    ([key]) => String(options[key]) !== String(PLAIN[key]),
  );

  function bind<Key extends keyof typeof OPTION_NAMES>(key: Key) {
    const onChange = (value: Options[Key]) => change({ [key]: value });
    return { label: OPTION_NAMES[key], value: options[key], onChange };
  }

  return (
    <>
      <ChoiceField
        label={t.format}
        hint={FORMAT_HINTS[options.format]}
        options={optionsOf(FORMATS)}
        value={options.format}
        onChange={(format) => change({ format, join_videos: false })}
      />
      <details>
        <summary>
          {t.options} {changed.length > 0 && <Badge tone="info">{t.changed(changed.length)}</Badge>}
        </summary>
        <div class="columns">
          <Switch {...bind("skip_suspect")} />
          <Switch {...bind("include_failed")} />
          <Switch {...bind("trim_idle")} hint={OPTION_HINTS.trim_idle} />
          {options.format === "lerobot-v3" && !grows && (
            <Switch {...bind("join_videos")} hint={OPTION_HINTS.join_videos} />
          )}
          <ChoiceField {...bind("codec")} hint={OPTION_HINTS.codec} options={optionsOf(CODECS)} />
          <SelectField
            {...bind("segments")}
            hint={OPTION_HINTS.segments}
            options={optionsOf(SEGMENTS)}
          />
          {settings.robot ? (
            <SelectField
              label={OPTION_NAMES.action_source}
              options={[["", t.asProject], ...optionsOf(ACTION_SOURCES)]}
              value={options.action_source ?? ""}
              onChange={(source) => change({ action_source: source || null })}
            />
          ) : (
            <SelectField {...bind("tcp_frame")} options={optionsOf(TCP_FRAMES)} />
          )}
        </div>
        <fieldset class="field">
          <legend>{OPTION_NAMES.without_cameras}</legend>
          <div class="ticks">
            {slotsOf(settings).map((slot) => (
              <Tick
                key={slot}
                value={!options.without_cameras.includes(slot)}
                onChange={(on) =>
                  change({ without_cameras: including(options.without_cameras, slot, !on) })
                }
              >
                {slotName(slot)}
              </Tick>
            ))}
          </div>
        </fieldset>
      </details>
    </>
  );
}
