import { t } from "../core/language";
import { isTactile, sideNames, slotName } from "../core/names";
import { Checkbox, including } from "../ui/Checkbox";
import { ChoiceField, optionsOf, SelectField } from "../ui/fields";
import {
  type Context,
  keptCameras,
  type OptionsProps,
  recordedCameras,
  withCameras,
  withHands,
} from "./options";

const SIZES = ["128x128", "224x224", "256x256", "320x240", "448x448", "640x480"];
const SMOOTHING_MS = [150, 300, 500];

type Props = OptionsProps & { context: Context };

/** What goes into the dataset: which hands and cameras, how large, and how smooth. */
export function ContentFields(props: Props) {
  const { options, change, context } = props;
  const handheld = !context.settings.robot;
  return (
    <>
      <div class="columns contents">
        {handheld && (
          <ChoiceField
            label={t("Hands")}
            options={optionsOf({ both: t("Both"), ...sideNames() })}
            value={options.hands}
            onChange={(hands) => change(withHands(context, options, hands))}
          />
        )}
        <SizeField {...props} />
        {handheld && (
          <SelectField
            label={t("Smooth the poses")}
            hint={options.smooth_ms ? t("Adds no delay, and spares the jaws.") : undefined}
            options={[
              ["0", t("Off")],
              ...SMOOTHING_MS.map((ms) => [String(ms), t("Over {ms} ms", { ms })] as const),
            ]}
            value={String(options.smooth_ms)}
            onChange={(ms) => change({ smooth_ms: Number(ms) })}
          />
        )}
      </div>
      <CameraChoice {...props} />
    </>
  );
}

function SizeField({ options, change, context: { offer } }: Props) {
  const usual = offer.size?.join("x");
  const shown = (size: string) => size.replace("x", " × ");
  const fitting = offer.centred ? t("Cropped to this shape.") : t("Stretched to this shape.");
  return (
    <SelectField
      label={t("Picture size")}
      hint={options.size ? fitting : undefined}
      options={[
        ["", usual ? t("{size} (default)", { size: shown(usual) }) : t("Each camera's own")],
        ...SIZES.filter((size) => size !== usual).map((size) => [size, shown(size)] as const),
      ]}
      value={options.size ?? ""}
      onChange={(size) => change({ size: size || null })}
    />
  );
}

function CameraChoice({ options, change, context }: Props) {
  const [slots, kept] = [
    recordedCameras(context.settings, options.hands),
    keptCameras(context, options),
  ];
  const needed = options.trainer && kept.length === 1 ? kept[0] : undefined;
  if (!slots.length) return null;
  return (
    <fieldset class="field">
      <legend>{t("Cameras")}</legend>
      <div class={context.settings.robot ? "ticks" : "ticks by-hand"}>
        {slots.map((slot) => (
          <Checkbox
            key={slot}
            value={kept.includes(slot)}
            disabled={slot === needed}
            onChange={(on) =>
              change(withCameras(context, options.hands, including(kept, slot, on)))
            }
          >
            {slotName(slot, context.settings.robot)}
          </Checkbox>
        ))}
      </div>
      {options.trainer && kept.some((slot) => isTactile(slot, context.settings.robot)) && (
        <small>
          {t(
            "A policy needs every camera. Untick the fingers unless the robot has tactile sensors.",
          )}
        </small>
      )}
      {needed && <small>{t("A policy needs at least one camera.")}</small>}
    </fieldset>
  );
}
