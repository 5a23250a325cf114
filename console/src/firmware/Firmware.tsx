/** Each gripper's firmware, and the steps that an update still needs. */

import { useState } from "preact/hooks";
import { JawsWizard } from "../calibration/MotionWizards";
import { said, t } from "../core/language";
import { betweenTakes, type PageProps } from "../core/live";
import { gripperNames } from "../core/names";
import type { Schema } from "../core/schema";
import { SIDES, type Side } from "../scene/frame";
import { Notice, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card, Facts } from "../ui/Card";
import { Explained, explainDevice } from "../ui/Explained";
import { Progress } from "../ui/Progress";
import { UpdateDialog } from "./UpdateDialog";

type GripperStatus = Schema<"GripperStatus">;

const TONES: Record<Schema<"UpdateStage">, Tone> = {
  sending: "info",
  restarting: "info",
  replug: "warn",
  done: "good",
  failed: "bad",
};

export function Firmware({ status }: PageProps) {
  const { grippers } = status.devices;
  return (
    <>
      {!betweenTakes.value && (
        <Notice tone="warn">{t("Firmware cannot be updated during a take.")}</Notice>
      )}
      <div class="columns">
        {SIDES.map(
          (side) => grippers[side] && <Gripper key={side} side={side} gripper={grippers[side]} />,
        )}
      </div>
    </>
  );
}

function Gripper({ side, gripper }: { side: Side; gripper: GripperStatus }) {
  const [dialog, setDialog] = useState<"update" | "jaws">();
  const close = () => setDialog(undefined);
  const { update, connected } = gripper;
  const name = gripperNames()[side];
  const idle = connected && betweenTakes.value;
  return (
    <Card title={name}>
      <Facts
        rows={[
          [t("Serial number"), gripper.serial],
          [t("Firmware"), gripper.firmware],
        ]}
      />
      {update && <Notice tone={TONES[update.stage]}>{said(update)}</Notice>}
      {update?.stage === "sending" && <Progress label={t("Firmware")} share={update.share} />}
      {!connected && gripper.problem !== update?.message && (
        <Notice tone="warn">
          <Explained {...explainDevice(gripper)} />
        </Notice>
      )}
      {gripper.zero_in_doubt && (
        <Notice tone="warn">{t("It records again once its jaws are calibrated.")}</Notice>
      )}
      <div class="row">
        {gripper.zero_in_doubt && (
          <Button kind="primary" disabled={!idle} onClick={() => setDialog("jaws")}>
            {t("Calibrate the jaws")}
          </Button>
        )}
        <Button disabled={!idle} onClick={() => setDialog("update")}>
          {t("Update the firmware")}
        </Button>
      </div>
      {dialog === "update" && <UpdateDialog side={side} gripper={gripper} onClose={close} />}
      {dialog === "jaws" && (
        <JawsWizard
          side={side}
          title={`${t("Zero and travel")} · ${name}`}
          onClose={close}
          onSettled={() => {}}
        />
      )}
    </Card>
  );
}
