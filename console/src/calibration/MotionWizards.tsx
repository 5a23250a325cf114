/** The wizards that only ask the operator to hold or move something. */

import { useState } from "preact/hooks";
import { api, problemOf } from "../core/api";
import { t, translationOf } from "../core/language";
import { slotName } from "../core/names";
import { sentences } from "../core/reasons";
import type { Schema } from "../core/schema";
import { Opening } from "../monitor/Motion";
import type { Side } from "../scene/frame";
import { LivePicture } from "./LivePicture";
import { Wizard, type WizardProps } from "./Wizard";

type Calibration = Schema<"Calibration">;
export type Waved = Side | "head";

/** After any other refusal of the closed jaws, the open ones must be measured again. */
const OPEN_ANGLE_HOLDS = ["jaws_moving", "calibrating"];

export function JawsWizard({ side, ...props }: WizardProps & { side: Side }) {
  const [opened, setOpened] = useState(false);

  async function measureOpen() {
    await api.post(`/calibration/jaws/${side}/open`);
    setOpened(true);
  }

  async function storeClosed() {
    const now = await api.post<Calibration>(`/calibration/jaws/${side}/closed`).catch((error) => {
      setOpened(OPEN_ANGLE_HOLDS.includes(problemOf(error).code));
      throw error;
    });
    const gripper = now.grippers[side];
    const travel = gripper?.travel_rad?.toFixed(3) ?? "";
    const result = t("Zeroed. The travel is {travel} rad.", { travel });
    const advice = gripper?.advice && (translationOf(gripper, "advice") ?? gripper.advice);
    return advice ? sentences(result, advice) : result;
  }

  const closing = [
    { label: t("Begin again"), run: () => setOpened(false) },
    { label: t("They are closed"), run: storeClosed },
  ];
  return (
    <Wizard
      {...props}
      instruction={
        opened
          ? t(
              "Step 2 of 2. Close the jaws on nothing, and keep them closed until the result shows.",
            )
          : t("Step 1 of 2. Open the jaws fully, and hold them against the stop.")
      }
      steps={opened ? closing : [{ label: t("They are open"), run: measureOpen }]}
    >
      <Opening side={side} />
    </Wizard>
  );
}

export function TrackersWizard(props: WizardProps) {
  const run = () =>
    api.post("/calibration/trackers").then(() => t("Each tracker is bound to its gripper."));
  return (
    <Wizard
      {...props}
      instruction={t(
        "Lay one gripper down in the headset's view. Keep turning the other to and fro, and tap Start. It takes 3 seconds.",
      )}
      seconds={3}
      steps={[{ label: t("Start"), run }]}
    />
  );
}

export function SharpnessWizard({ side, ...props }: WizardProps & { side: Side }) {
  async function run() {
    const now = await api.post<Calibration>(`/calibration/sharpness/${side}`);
    return t("The baseline is {value}.", {
      value: now.grippers[side]?.sharpness_baseline?.toFixed(0) ?? "",
    });
  }
  return (
    <Wizard
      {...props}
      instruction={t(
        "Clean the lens and point it at the lit workplace for 3 seconds. Takes that are far less sharp will be flagged.",
      )}
      seconds={3}
      steps={[{ label: t("Start"), run }]}
      picture={<LivePicture slot={`${side}_wrist`} />}
    />
  );
}

export function LatencyWizard({ waved, ...props }: WizardProps & { waved: Waved }) {
  async function run() {
    const { cameras } = await api.post<Schema<"Latencies">>(`/calibration/latency/${waved}`);
    return Object.entries(cameras)
      .map(([slot, found]) => `${slotName(slot)}: ${found.latency_ms.toFixed(0)} ms`)
      .join(" · ");
  }
  return (
    <Wizard
      {...props}
      instruction={
        waved === "head"
          ? t(
              "Face a still scene. Keep turning your head left and right in an uneven rhythm, and tap Start. It takes 6 seconds.",
            )
          : t(
              "Point the gripper at a still scene a few steps away. Keep turning it left and right in an uneven rhythm, and tap Start. It takes 6 seconds.",
            )
      }
      seconds={6}
      steps={[{ label: t("Start"), run }]}
    />
  );
}
