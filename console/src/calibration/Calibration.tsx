import { ChevronRight } from "lucide-preact";
import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";
import { api } from "../core/api";
import { betweenTakes, revision } from "../core/live";
import { GRIPPER_NAMES, slotName } from "../core/names";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { SIDES, type Side } from "../scene/frame";
import type { PageProps } from "../shell/pages";
import { Lamp, Notice } from "../ui/Badge";
import { Card } from "../ui/Card";
import { Loaded } from "../ui/Loaded";
import { FisheyeWizard } from "./FisheyeWizard";
import { JawsWizard, LatencyWizard, SharpnessWizard, TrackersWizard, type Waved } from "./motions";
import { TactileWizard } from "./TactileWizard";
import type { WizardProps } from "./Wizard";
import { LENS_SOURCES, t } from "./words";
import "./calibration.css";

type Now = Schema<"Calibration">;

/** What to wave for each camera's latency. */
const WAVED: [slot: string, waved: Waved][] = [
  ["left_wrist", "left"],
  ["right_wrist", "right"],
  ["head_left", "head"],
  ["head_right", "head"],
];

/** One thing that can be calibrated. It has a value once it is. */
type Item = {
  name: string;
  value?: string;
  otherwise?: string;
  /** Why its value cannot be trusted. */
  fault?: string;
  wizard: (props: WizardProps) => ComponentChild;
};

function subjects(now: Now): [title: string, items: Item[]][] {
  const bySide = (item: (side: Side, gripper?: Now["grippers"][string]) => Omit<Item, "name">) =>
    SIDES.map((side) => ({ name: GRIPPER_NAMES[side], ...item(side, now.grippers[side]) }));

  const jaws = bySide((side, gripper) => ({
    value: gripper?.travel_rad ? `${gripper.travel_rad.toFixed(3)} rad` : undefined,
    fault: gripper?.zero_in_doubt ? t.zeroInDoubt : undefined,
    wizard: (props) => <JawsWizard {...props} side={side} />,
  }));
  const lenses = bySide((side, gripper) => ({
    value: gripper?.fisheye
      ? `${LENS_SOURCES.own} · f ${gripper.fisheye.fx.toFixed(1)} px`
      : undefined,
    otherwise: gripper && LENS_SOURCES[gripper.fisheye_source],
    wizard: (props) => <FisheyeWizard {...props} side={side} />,
  }));
  const trackers = bySide((_, gripper) => ({
    value: gripper?.tracker_bound ? `…${gripper.tracker?.slice(-6)}` : undefined,
    otherwise: gripper?.tracker ? t.unbound : t.noTracker,
    wizard: (props) => <TrackersWizard {...props} title={t.trackers} />,
  }));
  const baselines = bySide((side, gripper) => ({
    value: gripper?.sharpness_baseline?.toFixed(0),
    wizard: (props) => <SharpnessWizard {...props} side={side} />,
  }));
  const recipes = Object.entries(now.recipes).map<Item>(([slot, recipe]) => ({
    name: slotName(slot),
    value: recipe ? t.grid(`${recipe.grid[0]?.length} × ${recipe.grid.length}`) : undefined,
    wizard: (props) => <TactileWizard {...props} slot={slot} />,
  }));
  const latencies = WAVED.map<Item>(([slot, waved]) => {
    const measuredMs = now.latencies_ms[slot] ?? null;
    return {
      name: slotName(slot),
      value: measuredMs === null ? undefined : t.measured(measuredMs.toFixed(0)),
      otherwise: t.notMeasured,
      wizard: (props) => <LatencyWizard {...props} waved={waved} />,
    };
  });
  return [
    [t.jaws, jaws],
    [t.trackers, trackers],
    [t.fisheye, lenses],
    [t.sharpness, baselines],
    [t.tactile, recipes],
    [t.latency, latencies],
  ];
}

export function Calibration({ status }: PageProps) {
  const { grippers, headset, cameras } = status.devices;
  const present = [...Object.values(grippers), ...headset.trackers, ...Object.values(cameras)];
  const serials = present.map((device) => device.serial).join();
  const doubts = Object.values(grippers)
    .map((gripper) => gripper.zero_in_doubt)
    .join();
  const now = useResource(() => api.get<Now>("/calibration"), [revision.value, serials, doubts]);
  const [open, setOpen] = useState<Pick<Item, "wizard"> & { title: string }>();

  function close() {
    setOpen(undefined);
    now.reload();
  }

  const card = ([title, items]: [string, Item[]]) => (
    <Card key={title} title={title}>
      <div>
        {items.map(({ name, value, otherwise, fault, wizard }) => (
          <button
            key={name}
            type="button"
            disabled={!betweenTakes.value}
            onClick={() => setOpen({ title: `${title} · ${name}`, wizard })}
          >
            <span>{name}</span>
            <Lamp tone={fault ? "bad" : value ? "good" : "warn"}>
              {fault ?? value ?? otherwise ?? t.notCalibrated}
            </Lamp>
            <ChevronRight size={18} aria-hidden />
          </button>
        ))}
      </div>
    </Card>
  );
  return (
    <>
      {!betweenTakes.value && <Notice tone="warn">{t.notDuringTake}</Notice>}
      <Loaded resource={now}>
        {(value) => <div class="calibration">{subjects(value).map(card)}</div>}
      </Loaded>
      {open?.wizard({ title: open.title, onClose: close })}
    </>
  );
}
