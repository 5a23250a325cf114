import { ChevronRight } from "lucide-preact";
import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";
import { api } from "../core/api";
import { t } from "../core/language";
import { betweenTakes, type PageProps, revision } from "../core/live";
import { gripperNames, slotName } from "../core/names";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { SIDES, type Side } from "../scene/frame";
import { Lamp, Notice } from "../ui/Badge";
import { Card } from "../ui/Card";
import { Loaded } from "../ui/Loaded";
import { FisheyeWizard } from "./FisheyeWizard";
import {
  JawsWizard,
  LatencyWizard,
  SharpnessWizard,
  TrackersWizard,
  type Waved,
} from "./MotionWizards";
import { OpenWidthWizard } from "./OpenWidthWizard";
import { TactileWizard } from "./TactileWizard";
import type { WizardProps } from "./Wizard";
import "./calibration.css";

const lensSources = (): Record<Schema<"FisheyeSource">, string> => ({
  own: t("Its own"),
  reference: t("Only the maker's reference values"),
  other_size: t("Only for another picture size"),
  none: t("Not calibrated"),
});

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
    SIDES.map((side) => ({ name: gripperNames()[side], ...item(side, now.grippers[side]) }));

  const jaws = bySide((side, gripper) => ({
    value: gripper?.travel_rad ? `${gripper.travel_rad.toFixed(3)} rad` : undefined,
    fault: gripper?.zero_in_doubt ? t("Zero in doubt: calibrate again") : undefined,
    wizard: (props) => <JawsWizard {...props} side={side} />,
  }));
  const widths = bySide((side, gripper) => {
    const mm = gripper?.open_width_mm;
    const measuredMm = (gripper?.open_width_measured && mm) || null;
    return {
      value: measuredMm ? t("Measured: {mm} mm", { mm: measuredMm }) : undefined,
      otherwise: mm ? t("The maker's: {mm} mm", { mm }) : t("Offline"),
      wizard: (props) => <OpenWidthWizard {...props} side={side} measuredMm={measuredMm} />,
    };
  });
  const lenses = bySide((side, gripper) => ({
    value: gripper?.fisheye ? `${t("Its own")} · f ${gripper.fisheye.fx.toFixed(1)} px` : undefined,
    otherwise: gripper && lensSources()[gripper.fisheye_source],
    wizard: (props) => <FisheyeWizard {...props} side={side} />,
  }));
  const trackers = bySide((_, gripper) => ({
    value: gripper?.tracker_bound ? `…${gripper.tracker?.slice(-6)}` : undefined,
    otherwise: gripper?.tracker ? t("By its serial") : t("No tracker"),
    wizard: (props) => <TrackersWizard {...props} title={t("Tracker sides")} />,
  }));
  const baselines = bySide((side, gripper) => ({
    value: gripper?.sharpness_baseline?.toFixed(0),
    wizard: (props) => <SharpnessWizard {...props} side={side} />,
  }));
  const recipes = Object.entries(now.recipes).map<Item>(([slot, recipe]) => ({
    name: slotName(slot),
    value: recipe
      ? t("Grid of {size}", { size: `${recipe.grid[0]?.length} × ${recipe.grid.length}` })
      : undefined,
    wizard: (props) => <TactileWizard {...props} slot={slot} />,
  }));
  const latencies = WAVED.map<Item>(([slot, waved]) => {
    const measuredMs = now.latencies_ms[slot] ?? null;
    return {
      name: slotName(slot),
      value:
        measuredMs === null ? undefined : t("Measured: {ms} ms", { ms: measuredMs.toFixed(0) }),
      otherwise: t("Not measured; exports estimate it"),
      wizard: (props) => <LatencyWizard {...props} waved={waved} />,
    };
  });
  return [
    [t("Zero and travel"), jaws],
    [t("Open width"), widths],
    [t("Tracker sides"), trackers],
    [t("Fisheye lens"), lenses],
    [t("Sharpness baseline"), baselines],
    [t("Tactile recipe"), recipes],
    [t("Camera latency"), latencies],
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
              {fault ?? value ?? otherwise ?? t("Not calibrated")}
            </Lamp>
            <ChevronRight size={18} aria-hidden />
          </button>
        ))}
      </div>
    </Card>
  );
  return (
    <>
      {!betweenTakes.value && (
        <Notice tone="warn">{t("Calibration is not possible during a take.")}</Notice>
      )}
      <Loaded resource={now}>
        {(value) => <div class="calibration">{subjects(value).map(card)}</div>}
      </Loaded>
      {open?.wizard({ title: open.title, onClose: close })}
    </>
  );
}
