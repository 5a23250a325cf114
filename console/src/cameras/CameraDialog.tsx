/** One camera's settings beside its picture. Each is stored as soon as the camera has taken it. */

import { useState } from "preact/hooks";
import { LivePicture } from "../calibration/LivePicture";
import { api, type Problem, problemOf } from "../core/api";
import { t } from "../core/language";
import { betweenTakes } from "../core/live";
import { slotName } from "../core/names";
import type { Schema } from "../core/schema";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Failure } from "../ui/Explained";
import { Field, optionsOf, SelectField, Switch } from "../ui/fields";
import { cameraSettingNames, type Setting, valueText } from "./names";

type Props = {
  slot: string;
  camera: Schema<"CameraControls">;
  onChanged: () => void;
  onClose: () => void;
};

const absences = () => ({
  offline: t("This camera sends no picture. Check its cable."),
  stream: t("This camera is a network stream. Change its settings at its server."),
  unused: t("Choose a task that is recorded with the grippers first."),
});

export function CameraDialog({ slot, camera, onChanged, onClose }: Props) {
  const [refusal, setRefusal] = useState<Problem>();
  const path = `/camera_settings/slots/${slot}`;

  async function send(request: Promise<void>) {
    setRefusal(await request.then(() => undefined, problemOf));
    onChanged();
  }

  const reset = (
    <Button
      kind="quiet"
      disabled={!betweenTakes.value || !Object.keys(camera.asked).length}
      onClick={() => send(api.delete(path))}
    >
      {t("Back to the camera's defaults")}
    </Button>
  );
  return (
    <Dialog title={slotName(slot)} onClose={onClose} aside={reset} wide>
      <div class="wizard">
        <div class="stack in-sight">
          <LivePicture slot={slot} />
          <Failure problem={refusal} />
        </div>
        <div class="stack">
          {camera.state !== "adjustable" && <Notice tone="warn">{absences()[camera.state]}</Notice>}
          {optionsOf(cameraSettingNames()).map(([setting, label]) => {
            const control = camera.controls[setting];
            const onChange = (value: number) =>
              send(api.patch(path, { values: { [setting]: value } }));
            return (
              control && <ControlField key={setting} {...{ setting, label, control, onChange }} />
            );
          })}
        </div>
      </div>
    </Dialog>
  );
}

type FieldProps = {
  setting: Setting;
  label: string;
  control: Schema<"Control">;
  onChange: (value: number) => Promise<void>;
};

function ControlField({ setting, label, control, onChange }: FieldProps) {
  // It shows until the camera's answer has come, and then gives way to what was read back.
  const [dragged, setDragged] = useState<{ value: number; from?: Schema<"Control"> }>();
  const disabled = control.locked || !betweenTakes.value;
  if (control.choices.length) {
    return (
      <SelectField
        {...{ label, disabled }}
        value={String(control.value)}
        options={control.choices.map((choice) => [String(choice), valueText(setting, choice)])}
        onChange={(choice) => onChange(Number(choice))}
      />
    );
  }
  if (setting === "white_balance_automatic") {
    return (
      <Switch {...{ label, disabled }} value={!!control.value} onChange={(on) => onChange(+on)} />
    );
  }
  const value = dragged && (dragged.from ?? control) === control ? dragged.value : control.value;
  const shown = control.locked ? t("Set by the camera") : valueText(setting, value);
  return (
    <Field label={`${label} · ${shown}`} disabled={disabled}>
      {(field) => (
        <input
          {...field}
          type="range"
          min={control.minimum}
          max={control.maximum}
          step={control.step}
          value={value}
          onInput={({ currentTarget }) => setDragged({ value: currentTarget.valueAsNumber })}
          onChange={({ currentTarget: { valueAsNumber: value } }) => {
            setDragged({ value, from: control });
            onChange(value);
          }}
        />
      )}
    </Field>
  );
}
