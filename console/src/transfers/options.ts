/** An export's options, and the changes to them that keep them acceptable to the daemon. */

import type { ArmOptions } from "../arm/form";
import type { Offer } from "../catalog/trainers";
import type { Schema } from "../core/schema";
import { SIDES } from "../scene/frame";

/** Those of an arm are chosen apart, in `space.ts`. */
export type Options = Omit<
  Schema<"TaskExport">,
  "episodes" | "selection" | "precheck_id" | keyof ArmOptions
>;
export type OptionsProps = { options: Options; change: (changes: Partial<Options>) => void };

/** What cameras are chosen from: those that a project records, and the defaults of a trainer. */
export type Context = { settings: Schema<"CaptureSettings-Output">; offer: Offer };

/** What a trainer decides or may refuse, and what therefore starts afresh with another. */
export const TRAINERS_OWN = {
  format: null,
  codec: null,
  cameras: [],
  without_cameras: [],
  size: null,
  tcp_frame: "same-axes",
  join_videos: false,
  raw_wrist: false,
  undistort_wrist: false,
  reference_lens: false,
} satisfies Partial<Options>;

export const DEFAULT_OPTIONS: Options = {
  ...TRAINERS_OWN,
  trainer: null,
  hands: "both",
  smooth_ms: 0,
  validation_share: null,
  license: null,
  description: null,
  open_width_mm: null,
  action_source: null,
  segments: "off",
  trim_idle: false,
  skip_suspect: false,
  include_failed: false,
  skip_blocked: false,
  raw_tactile: false,
  rectify_tactile: false,
  tactile_orientation: null,
  corrections: null,
  present_calibration: false,
  recipes: {},
  lenses: {},
};

/** GR00T's loader reads no split, and would train on what is held out. */
export const canHoldOut = (trainer: Options["trainer"]) => trainer !== "groot";

/** UMI's loader reads poses, and no joints. */
export const takesJoints = (trainer: Options["trainer"]) => trainer !== "umi";

export const OPEN_WIDTH_MM = { min: 50, max: 250 };

export function mistypesOpenWidth({ open_width_mm: width }: Options): boolean {
  return width !== null && (width < OPEN_WIDTH_MM.min || width > OPEN_WIDTH_MM.max);
}

const EYES = {
  dual_gripper: [],
  dual_gripper_stereo: ["head_left", "head_right"],
  dual_gripper_right_eye: ["head_right"],
};

type Settings = Context["settings"];

/** Of tasks from several projects: the settings of the first that records the most cameras. */
export function widestSettings(tasks: { settings: Settings }[] = []): Settings | undefined {
  const all = tasks.map(({ settings }) => settings);
  return all.sort((a, b) => recordedCameras(b).length - recordedCameras(a).length)[0];
}

/** Those that can be ticked. A hand that is left out takes its cameras along. */
export function recordedCameras(settings: Settings, hands: Options["hands"] = "both"): string[] {
  const { capture_mode: mode, robot } = settings;
  if (mode === "robot") return Object.keys(robot?.cameras ?? {});
  const ofGripper = (side: string) => [
    `${side}_wrist`,
    `${side}_tactile_left`,
    `${side}_tactile_right`,
  ];
  return [...(hands === "both" ? SIDES : [hands]).flatMap(ofGripper), ...EYES[mode]];
}

function usualCameras(context: Context, hands: Options["hands"]): string[] {
  const usual = context.settings.robot ? null : context.offer.cameras;
  return recordedCameras(context.settings, hands).filter((slot) => !usual || usual.includes(slot));
}

export function keptCameras(context: Context, options: Options): string[] {
  if (options.cameras.length) return options.cameras;
  const usual = usualCameras(context, options.hands);
  return usual.filter((slot) => !options.without_cameras.includes(slot));
}

/** An empty `cameras` means the usual ones, so only leaving them out can say "none". */
export function withCameras(context: Context, hands: Options["hands"], wanted: string[]) {
  const usual = usualCameras(context, hands);
  const kept = recordedCameras(context.settings, hands).filter((slot) => wanted.includes(slot));
  if (kept.some((slot) => !usual.includes(slot))) return { cameras: kept, without_cameras: [] };
  return { cameras: [], without_cameras: usual.filter((slot) => !kept.includes(slot)) };
}

/** A hand that comes back brings its usual cameras, and a trainer is never left with none. */
export function withHands(context: Context, options: Options, hands: Options["hands"]) {
  const [before, now] = [
    recordedCameras(context.settings, options.hands),
    recordedCameras(context.settings, hands),
  ];
  const usual = usualCameras(context, hands);
  const kept = [
    ...keptCameras(context, options).filter((slot) => now.includes(slot)),
    ...usual.filter((slot) => !before.includes(slot)),
  ];
  return {
    hands,
    ...withCameras(context, hands, kept.length || !options.trainer ? kept : usual),
    tcp_frame: hands === "right" ? DEFAULT_OPTIONS.tcp_frame : options.tcp_frame,
  };
}
