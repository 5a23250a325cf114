import { useId, useState } from "preact/hooks";
import { changesTo } from "../core/api";
import { t } from "../core/language";
import { slotName } from "../core/names";
import { Dialog } from "../ui/Dialog";
import { Field, TextField } from "../ui/fields";
import { useChoices } from "./PlainSettings";
import { SettingsCard } from "./SettingsCard";
import { changeSettings, type Props, type Values } from "./state";

const SLOTS = ["left", "right"].flatMap((side) =>
  ["wrist", "tactile_left", "tactile_right"].map((camera) => `${side}_${camera}`),
);

const isStream = (source = "") => source.includes("/");

function sourceOf({ cameras }: Values, slot: string): string {
  return cameras[slot]?.url ?? cameras[slot]?.device ?? cameras[slot]?.serial ?? "";
}

export function CameraSources({ state }: Props) {
  return (
    <SettingsCard
      title={t("Gripper cameras")}
      state={state}
      rows={SLOTS.map((slot) => [
        `cameras.${slot}`,
        slotName(slot),
        sourceOf(state.values, slot) || t("Found by itself"),
      ])}
      dialog={(close) => <CamerasDialog state={state} onClose={close} />}
    />
  );
}

function CamerasDialog({ state: { values, fixed }, onClose }: Props & { onClose: () => void }) {
  const saved = Object.fromEntries(SLOTS.map((slot) => [slot, sourceOf(values, slot)]));
  const [typed, setTyped] = useState(saved);
  const savedNames = Object.fromEntries(
    SLOTS.map((slot) => [slot, (values.cameras[slot]?.url && values.cameras[slot].serial) || ""]),
  );
  const [names, setNames] = useState(savedNames);
  const serials = useChoices().value?.camera_serials ?? [];
  const list = useId();

  function cameraOf(slot: string) {
    const source = typed[slot]?.trim();
    if (!source) return null;
    return isStream(source) ? { url: source, serial: names[slot] || null } : { serial: source };
  }

  function run() {
    const changed = Object.keys({ ...changesTo(saved, typed), ...changesTo(savedNames, names) });
    return changeSettings({ cameras: Object.fromEntries(changed.map((s) => [s, cameraOf(s)])) });
  }

  return (
    <Dialog wide title={t("Gripper cameras")} action={{ label: t("Save"), run }} onClose={onClose}>
      <p class="muted">
        {t(
          "Leave a slot blank unless its camera is not found. Give a USB camera's serial, or the address of an MJPEG stream. Then check the pictures on the monitor: swapped cameras spoil a dataset.",
        )}
      </p>
      <div class="camera-sources">
        {SLOTS.map((slot) => (
          <Field key={slot} label={slotName(slot)} disabled={fixed.includes(`cameras.${slot}`)}>
            {(control) => (
              <input
                {...control}
                type="text"
                list={list}
                autocapitalize="off"
                autocomplete="off"
                value={typed[slot]}
                onInput={(event) => setTyped({ ...typed, [slot]: event.currentTarget.value })}
              />
            )}
          </Field>
        ))}
      </div>
      {SLOTS.filter((slot) => isStream(typed[slot]) && !fixed.includes(`cameras.${slot}`)).map(
        (slot) => (
          <TextField
            key={slot}
            label={t("Serial of the stream's camera: {slot}", { slot: slotName(slot) })}
            hint={t("Its calibration is kept under that serial.")}
            value={names[slot] ?? ""}
            onChange={(name) => setNames({ ...names, [slot]: name })}
          />
        ),
      )}
      <datalist id={list}>
        {serials.map((serial) => (
          <option key={serial} value={serial} />
        ))}
      </datalist>
    </Dialog>
  );
}
