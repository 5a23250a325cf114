/** What is typed of a target arm, and the `ArmOptions` that it comes to. */

import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { SIDES, type Side } from "../scene/frame";
import { type Angles, anglesOf, type Quaternion, quaternionOf } from "./angles";
import { numberIn, numbersIn, textOf } from "./numbers";

export type ArmOptions = Schema<"ArmOptions">;
type Mounting = ArmOptions["mounting"];
type Transform = Schema<"Stand">["base"];

export const URDF = "urdf";

export const NO_ARM: ArmOptions = {
  robot: null,
  tip: [],
  tool: null,
  tool_turn_deg: 0,
  joint_speeds: [],
  max_opening_mm: null,
  tool_radius_mm: 40,
  mounting: "upright",
  base: {},
  posture: {},
};

export const POSITION = ["x", "y", "z"] as const;
export const ANGLES = ["roll", "pitch", "yaw"] as const;
const AXES = [...POSITION, ...ANGLES];
export type Axis = (typeof AXES)[number];
export type Posed = "tool" | Side;

const RANGES = {
  tool_turn_deg: [-360, 360],
  max_opening_mm: [5, 1000],
  tool_radius_mm: [0, 500],
} as const;
const MAX_JOINTS = 16;
const [MM, CM] = [1000, 100]; // in a metre

export type TextKey =
  "tip" | "second_tip" | "joint_speeds" | keyof typeof RANGES | `${Posed}.${Axis}`;

export type ArmForm = {
  /** A built-in arm's id, or `URDF`. */
  arm: string;
  urdf: { name: string; text: string } | null;
  mounting: Mounting;
  /** As typed. What is blank has its default. */
  texts: Partial<Record<TextKey, string>>;
};

/** What to give instead, for each field that is wrong. */
export type Advice = Partial<Record<TextKey, string>>;

export const blankForm = (arm: ArmForm["arm"]): ArmForm => ({
  arm,
  urdf: null,
  mounting: NO_ARM.mounting,
  texts: {},
});

/** Tips and speeds belong to one arm. The gripper and the table stay as they are. */
export function withArm(form: ArmForm, arm: ArmForm["arm"]): ArmForm {
  return { ...form, arm, texts: { ...form.texts, tip: "", second_tip: "", joint_speeds: "" } };
}

/** Those of a base that are left blank. */
export const usualAngles = (mounting: Mounting): Angles => [mounting === "hanging" ? 180 : 0, 0, 0];

function poseTexts(posed: Posed, pose: readonly number[], unit: number, usual?: Angles) {
  const angles = pose.length > 3 ? anglesOf(pose.slice(3) as Quaternion) : [];
  const texts = [
    ...pose.slice(0, 3).map((metres) => textOf(metres * unit)),
    ...angles.map((deg, n) => (deg === usual?.[n] ? "" : textOf(deg))),
  ];
  return Object.fromEntries(AXES.map((axis, n) => [`${posed}.${axis}`, texts[n] ?? ""]));
}

const baseTexts = (bases: Partial<ArmOptions["base"]>, mounting: Mounting) => ({
  ...poseTexts("left", bases.left ?? [], CM, usualAngles(mounting)),
  ...poseTexts("right", bases.right ?? [], CM, usualAngles(mounting)),
});

/** `name` is the robot's, which stands in for that of its file. */
export function formOf(options: ArmOptions, name: string): ArmForm {
  const { tip, tool, joint_speeds, base, mounting } = options;
  const robot = options.robot ?? "";
  const isUrdf = robot.includes("<");
  const number = (key: keyof typeof RANGES) =>
    options[key] === NO_ARM[key] ? "" : textOf(options[key] ?? 0);
  return {
    arm: isUrdf ? URDF : robot.replace(/[\s_-]/g, "").toLowerCase(),
    urdf: isUrdf ? { name, text: robot } : null,
    mounting,
    texts: {
      tip: tip[0],
      second_tip: tip[1],
      joint_speeds: joint_speeds.map(textOf).join(" "),
      tool_turn_deg: number("tool_turn_deg"),
      max_opening_mm: number("max_opening_mm"),
      tool_radius_mm: number("tool_radius_mm"),
      ...poseTexts("tool", tool ?? [], MM),
      ...baseTexts(base, mounting),
    },
  };
}

const typedIn = ({ texts }: ArmForm, key: TextKey) => texts[key]?.trim() ?? "";

export const isGiven = (form: ArmForm, posed: Posed, axes: readonly Axis[] = AXES) =>
  axes.some((axis) => typedIn(form, `${posed}.${axis}`));

/** With those of a placement, or with none. */
export function withBases(form: ArmForm, placement?: Schema<"Placement"> | null): ArmForm {
  const [left, right] = SIDES.map((side) => placement?.stands[side]?.base);
  // Two arms of one file share their base, which is given once.
  const bases = baseTexts(same(left, right) ? { left } : { left, right }, form.mounting);
  return { ...form, texts: { ...form.texts, ...bases } };
}

/** The options are sound only if they have a `robot`, and there is no advice. */
export function readForm(form: ArmForm): { options: ArmOptions; advice: Advice } {
  const advice: Advice = {};

  function number(key: TextKey, usual?: number): number {
    const text = typedIn(form, key);
    const value = text ? numberIn(text) : (usual ?? Number.NaN);
    if (Number.isNaN(value)) advice[key] = text ? t("give a number") : t("fill it in");
    return value;
  }

  function bounded(key: keyof typeof RANGES): number | undefined {
    if (!typedIn(form, key)) return undefined;
    const [value, [ge, le]] = [number(key), RANGES[key]];
    if (value < ge) advice[key] = t("give {ge} or more", { ge });
    if (value > le) advice[key] = t("give {le} or less", { le });
    return value;
  }

  const position = (posed: Posed, unit: number) =>
    POSITION.map((axis) => number(`${posed}.${axis}`) / unit);
  const turn = (posed: Posed, usual?: Angles) =>
    quaternionOf(ANGLES.map((axis, n) => number(`${posed}.${axis}`, usual?.[n])) as Angles);
  const base = (side: Side) =>
    [...position(side, CM), ...turn(side, usualAngles(form.mounting))] as Transform;

  const speeds = numbersIn(typedIn(form, "joint_speeds"));
  if (!speeds.every((speed) => speed > 0))
    advice.joint_speeds = t("give numbers above 0, with spaces between them");
  if (speeds.length > MAX_JOINTS)
    advice.joint_speeds = t("give at most {max_length}", { max_length: MAX_JOINTS });

  const options = {
    robot: (form.arm === URDF ? form.urdf?.text : form.arm) || null,
    tip: [typedIn(form, "tip"), typedIn(form, "second_tip")].filter(Boolean),
    tool: isGiven(form, "tool")
      ? [...position("tool", MM), ...(isGiven(form, "tool", ANGLES) ? turn("tool") : [])]
      : null,
    tool_turn_deg: bounded("tool_turn_deg") ?? NO_ARM.tool_turn_deg,
    joint_speeds: speeds,
    max_opening_mm: bounded("max_opening_mm") ?? NO_ARM.max_opening_mm,
    tool_radius_mm: bounded("tool_radius_mm") ?? NO_ARM.tool_radius_mm,
    mounting: form.mounting,
    base: Object.fromEntries(
      SIDES.filter((side) => isGiven(form, side)).map((side) => [side, base(side)]),
    ),
    posture: {},
  };
  return { options, advice };
}

/** With nothing left to search for. */
export function placedAs(options: ArmOptions, { stands }: Schema<"Placement">): ArmOptions {
  const all = Object.entries(stands);
  return {
    ...options,
    base: Object.fromEntries(all.map(([side, { base }]) => [side, base])),
    posture: Object.fromEntries(all.map(([side, { posture }]) => [side, posture])),
  };
}

export const same = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);

/**
 * `before` with what was edited in its form. The rest stays to the last digit, though the form shows
 * it rounded, as the daemon would take any difference for another arm and place it anew.
 */
export function edited(before: ArmOptions, form: ArmForm): ArmOptions {
  const [shown, typed] = [readForm(formOf(before, "")).options, readForm(form).options];
  const changes = Object.entries(typed).filter(
    ([key, value]) => !same(value, shown[key as keyof ArmOptions]),
  );
  const isOtherArm = changes.some(([key]) => key === "robot" || key === "tip");
  return { ...before, ...Object.fromEntries(changes), ...(isOtherArm && { posture: {} }) };
}
