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
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Loaded } from "../ui/Loaded";
import { type Absence, cameraAbsence, gripperAbsence, trackerAbsence } from "./absence";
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

const BUSY_POLL_MS = 500;
const IDLE_POLL_MS = 3000; // for what another tablet or a command calibrates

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
  /** Why nothing can be said of it. */
  absence?: Absence;
  wizard: (props: WizardProps) => ComponentChild;
};

function subjects(now: Now): [title: string, items: Item[]][] {
  const bySide = (item: (side: Side, gripper?: Now["grippers"][string]) => Omit<Item, "name">) =>
    SIDES.map((side) => ({ name: gripperNames()[side], ...item(side, now.grippers[side]) }));

  const jaws = bySide((side, gripper) => ({
    value: gripper?.travel_rad ? `${gripper.travel_rad.toFixed(3)} rad` : undefined,
    absence: gripperAbsence(now, side),
    fault: gripper?.zero_in_doubt ? t("Zero in doubt: calibrate again") : undefined,
    wizard: (props) => <JawsWizard {...props} side={side} />,
  }));
  const widths = bySide((side, gripper) => {
    const mm = gripper?.open_width_mm;
    const measuredMm = (gripper?.open_width_measured && mm) || null;
    return {
      value: measuredMm ? t("Measured: {mm} mm", { mm: measuredMm }) : undefined,
      otherwise: mm ? t("The maker's: {mm} mm", { mm }) : undefined,
      absence: gripperAbsence(now, side),
      wizard: (props) => <OpenWidthWizard {...props} side={side} measuredMm={measuredMm} />,
    };
  });
  const lenses = bySide((side, gripper) => ({
    value: gripper?.fisheye
      ? `${gripper.fisheye_on_backpack ? t("Kept on this backpack") : t("Its own")} · f ${gripper.fisheye.fx.toFixed(1)} px`
      : undefined,
    otherwise: gripper && lensSources()[gripper.fisheye_source],
    absence: gripperAbsence(now, side),
    wizard: (props) => <FisheyeWizard {...props} side={side} size={now.wrist_size} />,
  }));
  const trackers = bySide((side, gripper) => ({
    value: gripper?.tracker_bound ? `…${gripper.tracker?.slice(-6)}` : undefined,
    otherwise: t("By its serial"),
    absence: gripperAbsence(now, side) ?? trackerAbsence(now, side),
    wizard: (props) => <TrackersWizard {...props} title={t("Tracker sides")} />,
  }));
  const baselines = bySide((side, gripper) => ({
    value: gripper?.sharpness_baseline?.toFixed(0),
    absence: cameraAbsence(now, `${side}_wrist`),
    wizard: (props) => <SharpnessWizard {...props} side={side} />,
  }));
  const recipes = Object.entries(now.recipes).map<Item>(([slot, recipe]) => ({
    name: slotName(slot),
    value: recipe
      ? t("Grid of {size}", { size: `${recipe.grid[0]?.length} × ${recipe.grid.length}` })
      : undefined,
    absence: cameraAbsence(now, slot),
    wizard: (props) => <TactileWizard {...props} slot={slot} />,
  }));
  const latencies = WAVED.map<Item>(([slot, waved]) => {
    const measuredMs = now.latencies_ms[slot] ?? null;
    return {
      name: slotName(slot),
      value:
        measuredMs === null ? undefined : t("Measured: {ms} ms", { ms: measuredMs.toFixed(0) }),
      otherwise: t("Not measured; exports estimate it"),
      absence: cameraAbsence(now, slot),
      wizard: (props) => <LatencyWizard {...props} waved={waved} />,
    };
  });
  // These are calibrated apart for each wrist resolution. The chosen task decides which is shown.
  const sized = (title: string) =>
    now.wrist_size[0] === 640 ? title : `${title} · ${now.wrist_size.join(" × ")}`;
  return [
    [t("Zero and travel"), jaws],
    [t("Open width"), widths],
    [t("Tracker sides"), trackers],
    [sized(t("Fisheye lens")), lenses],
    [sized(t("Sharpness baseline")), baselines],
    [t("Tactile recipe"), recipes],
    [sized(t("Camera latency")), latencies],
  ];
}

export function Calibration({ status }: PageProps) {
  const { grippers, headset, cameras } = status.devices;
  const devices = JSON.stringify([
    Object.values(grippers).map((each) => [each.serial, each.connected, each.zero_in_doubt]),
    Object.values(cameras).map((each) => [each.serial, each.online]),
    headset.trackers.map((each) => each.serial),
  ]);
  const now = useResource(
    () => api.get<Now>("/calibration"),
    [revision.value, devices],
    (last) => (last?.under_way ? BUSY_POLL_MS : IDLE_POLL_MS),
  );
  // By place, so that the open wizard follows its device and the language.
  const [[subject, item] = [], setOpen] = useState<[number, number]>();
  const all = now.value ? subjects(now.value) : [];
  const [openTitle, openItems] = all[subject ?? -1] ?? [];
  const open = openItems?.[item ?? -1];
  const absences = all.flatMap(([, items]) => items.flatMap(({ absence }) => absence ?? []));
  const faults = new Set(absences.filter(({ isFault }) => isFault).map(({ advice }) => advice));

  function close() {
    setOpen(undefined);
    now.reload();
  }

  const card = ([title, items]: [string, Item[]], subject: number) => (
    <Card key={title} title={title}>
      <div>
        {items.map((item, place) => (
          <button
            key={item.name}
            type="button"
            disabled={!betweenTakes.value}
            onClick={() => setOpen([subject, place])}
          >
            <span>{item.name}</span>
            <State {...item} />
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
      {[...faults].map((advice) => (
        <Notice key={advice} tone="warn">
          {advice}
        </Notice>
      ))}
      {now.value?.under_way && !open && (
        <Notice>
          {t("A calibration is under way. Its result will show here.")}
          <Button onClick={() => api.post("/calibration/cancel").then(now.reload)}>
            {t("Stop it")}
          </Button>
        </Notice>
      )}
      <Loaded resource={now}>{() => <div class="calibration">{all.map(card)}</div>}</Loaded>
      {open?.wizard({
        title: `${openTitle} · ${open.name}`,
        advice: open.absence?.advice,
        onClose: close,
        onSettled: now.reload,
      })}
    </>
  );
}

function State({ absence, fault, value, otherwise }: Item) {
  if (absence) return <Lamp>{absence.state}</Lamp>;
  return (
    <Lamp tone={fault ? "bad" : value ? "good" : "warn"}>
      {fault ?? value ?? otherwise ?? t("Not calibrated")}
    </Lamp>
  );
}
