import { formatName } from "../catalog/trainers";
import { t } from "../core/language";
import { actionSources, nameIn } from "../core/names";
import type { Schema } from "../core/schema";
import { Badge } from "../ui/Badge";
import { ChoiceField, NumberField, optionsOf, SelectField, Switch } from "../ui/fields";
import { ContentFields } from "./ContentFields";
import { CorrectionFields, changedCorrections } from "./CorrectionFields";
import type { Dataset } from "./dataset";
import { DEFAULT_OPTIONS, OPEN_WIDTH_MM, type Options } from "./options";
import { PresentationFields } from "./PresentationFields";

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
  open_width_mm: t("Correct the open width (mm)"),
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

const CODECS: Record<Schema<"Codec">, string> = { h264: "H.264", av1: "AV1", jpeg: "JPEG" };

type Props = {
  dataset: Dataset;
  /** A dataset that grows by uploads cannot have its videos joined. */
  grows?: boolean;
};

/** The options that apply to what the dataset is for, with the rarer ones folded away. */
export function OptionFields({ dataset: { options, change, context, space }, grows }: Props) {
  if (!context) return null;
  const { offer, settings } = context;
  const [format, codec] = [options.format ?? offer.formats[0], options.codec ?? offer.codecs[0]];
  const changed =
    optionsOf(optionNames()).filter(([key]) => options[key] !== DEFAULT_OPTIONS[key]).length +
    changedCorrections(options);

  function bind<Key extends keyof ReturnType<typeof optionNames>>(key: Key) {
    const onChange = (value: Options[Key]) => change({ [key]: value });
    return { label: optionNames()[key], value: options[key], onChange };
  }

  return (
    <>
      {format && offer.formats.length > 1 && (
        <ChoiceField
          label={t("Format")}
          hint={nameIn(formatHints(), format)}
          options={offer.formats.map((each) => [each, formatName(each)] as const)}
          value={format}
          onChange={(format) => change({ format, join_videos: false })}
        />
      )}
      <ContentFields {...{ options, change, context }} />
      <PresentationFields {...{ options, change, grows }} />
      <details>
        <summary>
          {t("Options")}{" "}
          {changed > 0 && <Badge tone="info">{t("{count} changed", { count: changed })}</Badge>}
        </summary>
        <div class="columns">
          <Switch {...bind("skip_suspect")} />
          <Switch {...bind("include_failed")} />
          <Switch {...bind("trim_idle")} hint={t("Encodes the videos again.")} />
          {format === "lerobot-v3" && !grows && (
            <Switch {...bind("join_videos")} hint={t("For StreamingLeRobotDataset.")} />
          )}
          {codec && offer.codecs.length > 1 && (
            <ChoiceField
              label={optionNames().codec}
              hint={t("AV1 is slower to encode.")}
              options={offer.codecs.map((each) => [each, CODECS[each]] as const)}
              value={codec}
              onChange={(each) => change({ codec: each === offer.codecs[0] ? null : each })}
            />
          )}
          <SelectField
            {...bind("segments")}
            hint={t("Adds a short episode for each subtask.")}
            options={optionsOf(segmentChoices())}
          />
          {!settings.robot && !options.trainer && !space.joints && options.hands !== "right" && (
            <SelectField {...bind("tcp_frame")} options={optionsOf(tcpFrames())} />
          )}
          {settings.robot ? (
            <SelectField
              label={t("Actions come from")}
              options={[["", t("As in the project")], ...optionsOf(actionSources())]}
              value={options.action_source ?? ""}
              onChange={(source) => change({ action_source: source || null })}
            />
          ) : (
            <NumberField
              {...bind("open_width_mm")}
              {...OPEN_WIDTH_MM}
              step="any"
              hint={t(
                "Measured between the fully open fingertips. Leave it blank to use each take's calibration.",
              )}
            />
          )}
          <CorrectionFields {...{ options, change, context }} />
        </div>
      </details>
    </>
  );
}
