import { ChevronRight } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../core/api";
import { said, t } from "../core/language";
import { betweenTakes, type PageProps } from "../core/live";
import { slotName } from "../core/names";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { Lamp, Notice } from "../ui/Badge";
import { Card } from "../ui/Card";
import { Loaded } from "../ui/Loaded";
import { CameraDialog } from "./CameraDialog";
import { cameraSettingNames } from "./names";
import { SettingsFile } from "./SettingsFile";
import "../calibration/calibration.css";

type Camera = Schema<"CameraControls">;

const absences = () => ({
  offline: t("No picture"),
  stream: t("Set at its server"),
  unused: t("Not in use"),
});

export function CameraSettings({ status }: PageProps) {
  const seen = Object.values(status.devices.cameras).map((each) => [each.online, each.controls]);
  const now = useResource(
    () => api.get<Schema<"RigControls">>("/camera_settings"),
    [JSON.stringify(seen)],
  );
  const [slot, setSlot] = useState("");
  const cameras = Object.entries<Camera>(now.value?.cameras ?? {});
  const open = cameras.find(([each]) => each === slot)?.[1];

  const row = ([each, camera]: [string, Camera]) => (
    <button key={each} type="button" onClick={() => setSlot(each)}>
      <span>{slotName(each)}</span>
      <State {...camera} />
      <ChevronRight size={18} aria-hidden />
    </button>
  );
  return (
    <>
      {!betweenTakes.value && (
        <Notice tone="warn">{t("Camera settings cannot be changed during a take.")}</Notice>
      )}
      {cameras.flatMap(([each, { unmet }]) =>
        unmet.map((why) => (
          <Notice key={each + why.setting} tone="warn">
            {`${slotName(each)} · ${cameraSettingNames()[why.setting]} · ${said(why)}`}
          </Notice>
        )),
      )}
      <Loaded resource={now}>
        {() => (
          <div class="calibration">
            <Card title={t("Camera settings")}>
              <div>{cameras.map(row)}</div>
            </Card>
          </div>
        )}
      </Loaded>
      <SettingsFile onApplied={now.reload} />
      {open && (
        <CameraDialog
          slot={slot}
          camera={open}
          onChanged={now.reload}
          onClose={() => setSlot("")}
        />
      )}
    </>
  );
}

function State({ state, asked, unmet }: Camera) {
  const count = Object.keys(asked).length;
  if (state !== "adjustable") {
    return <Lamp tone={count ? "warn" : "neutral"}>{absences()[state]}</Lamp>;
  }
  if (!count) return <Lamp>{t("As the camera has them")}</Lamp>;
  return (
    <Lamp tone={unmet.length ? "warn" : "good"}>
      {t("{met} of {count} in force", { met: count - unmet.length, count })}
    </Lamp>
  );
}
