/** The wizards that only ask the operator to hold or move something. */

import { useState } from "preact/hooks";
import { api } from "../core/api";
import { slotName } from "../core/names";
import type { Schema } from "../core/schema";
import { Opening } from "../monitor/Motion";
import { Feed } from "../preview/Feed";
import type { Side } from "../scene/frame";
import { Wizard, type WizardProps } from "./Wizard";
import { t } from "./words";

type Calibration = Schema<"Calibration">;
export type Waved = Side | "head";

export function JawsWizard({ side, ...props }: WizardProps & { side: Side }) {
  const [opened, setOpened] = useState(false);

  async function measureOpen() {
    await api.post(`/calibration/jaws/${side}/open`);
    setOpened(true);
  }

  async function storeClosed() {
    const now = await api.post<Calibration>(`/calibration/jaws/${side}/closed`);
    return t.zeroed(now.grippers[side]?.travel_rad?.toFixed(3) ?? "");
  }

  const closing = [
    { label: t.again, run: () => setOpened(false) },
    { label: t.areClosed, run: storeClosed },
  ];
  return (
    <Wizard
      {...props}
      instruction={opened ? t.closeJaws : t.openJaws}
      steps={opened ? closing : [{ label: t.areOpen, run: measureOpen }]}
    >
      <Opening side={side} />
    </Wizard>
  );
}

export function TrackersWizard(props: WizardProps) {
  const run = () => api.post("/calibration/trackers").then(() => t.bound);
  return (
    <Wizard {...props} instruction={t.waveOne} seconds={3} steps={[{ label: t.start, run }]} />
  );
}

export function SharpnessWizard({ side, ...props }: WizardProps & { side: Side }) {
  async function run() {
    const now = await api.post<Calibration>(`/calibration/sharpness/${side}`);
    return t.baselineIs(now.grippers[side]?.sharpness_baseline?.toFixed(0) ?? "");
  }
  return (
    <Wizard
      {...props}
      instruction={t.aimLens}
      seconds={3}
      steps={[{ label: t.start, run }]}
      picture={<Feed slot={`${side}_wrist`} />}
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
      instruction={waved === "head" ? t.waveHead : t.waveGripper}
      seconds={6}
      steps={[{ label: t.start, run }]}
    />
  );
}
