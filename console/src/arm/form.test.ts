import { expect, test, vi } from "vitest";
import type { Schema } from "../core/schema";
import {
  type ArmForm,
  type ArmOptions,
  blankForm,
  edited,
  formOf,
  NO_ARM,
  readForm,
  URDF,
  withArm,
  withBases,
} from "./form";

vi.mock("../core/language", async () => ({ t: (await import("../core/catalogue")).filled }));

const typed = (texts: ArmForm["texts"], more?: Partial<ArmForm>) =>
  readForm({ ...blankForm("fr3"), texts, ...more });
const near = (values: number[]) => values.map((value) => expect.closeTo(value, 9));

const SAVED: ArmOptions = {
  robot: '<robot name="two"/>',
  tip: ["left_hand", "right_hand"],
  tool: [0.0123456789, 0, 0.2, 2, 0, -2, 0],
  tool_turn_deg: 1 / 3,
  joint_speeds: [Math.PI, 1e-7],
  max_opening_mm: 66.00001,
  tool_radius_mm: 0,
  mounting: "hanging",
  base: { right: [0.123456789, -0.3, 0.4, 0.1, 0.7, -0.7, 0.1] },
  posture: { right: [0.1, 0.2] },
};

test("a blank form gives the daemon's defaults", () => {
  expect(typed({})).toEqual({ options: { ...NO_ARM, robot: "fr3" }, advice: {} });
  expect(readForm(blankForm(URDF)).options.robot).toBeNull();
});

test("centimetres, millimetres and degrees become metres and quaternions", () => {
  const { options, advice } = typed({
    ...{ "left.x": "12,5", "left.y": " 30 ", "left.z": "−60", "left.yaw": "90" },
    ...{ "tool.x": "0", "tool.y": "0", "tool.z": "180" },
  });
  expect(advice).toEqual({});
  expect(options.tool).toEqual([0, 0, 0.18]);
  expect(options.base).toEqual({
    left: near([0.125, 0.3, -0.6, Math.SQRT1_2, 0, 0, Math.SQRT1_2]),
  });
});

test("a base that is given for a hanging arm hangs, and keeps its heading", () => {
  const texts = { "left.x": "0", "left.y": "0", "left.z": "50", "left.yaw": "90" };
  expect(typed(texts, { mounting: "hanging" }).options.base.left).toEqual(
    near([0, 0, 0.5, 0, Math.SQRT1_2, Math.SQRT1_2, 0]),
  );
});

test("each wrong field gets its own advice", () => {
  const { advice } = typed({
    ...{
      "right.x": "30 cm",
      "right.y": "0",
      "tool.x": "0",
      "tool.y": "0",
      "tool.z": "1",
      "tool.yaw": "5",
    },
    ...{ max_opening_mm: "0,08", tool_turn_deg: "400", joint_speeds: "2 0" },
  });
  expect(advice).toEqual({
    "right.x": "give a number",
    "right.z": "fill it in",
    "tool.roll": "fill it in",
    "tool.pitch": "fill it in",
    max_opening_mm: "give 5 or more",
    tool_turn_deg: "give 360 or less",
    joint_speeds: "give numbers above 0, with spaces between them",
  });
});

test("what is not edited stays to the last digit", () => {
  for (const saved of [SAVED, { ...NO_ARM, robot: "UR 5e" }])
    expect(edited(saved, formOf(saved, "two"))).toEqual(saved);
  const form = formOf(SAVED, "two");
  const texts = { ...form.texts, tool_radius_mm: "35", tip: " left_hand " };
  expect(edited(SAVED, { ...form, texts })).toEqual({ ...SAVED, tool_radius_mm: 35 });
});

test("another arm keeps the gripper and the base, and nothing of the joints", () => {
  expect(edited(SAVED, withArm(formOf(SAVED, "two"), "piper"))).toEqual({
    ...SAVED,
    ...{ robot: "piper", tip: [], joint_speeds: [], posture: {} },
  });
});

test("bases by hand begin as the placement, and a shared one is given once", () => {
  const [here, there] = [0.25, -0.5].map((y) => ({ base: [0.5, y, -0.75, 1, 0, 0, 0] }));
  const given = (stands: object) =>
    readForm(withBases(blankForm("fr3"), { stands } as Schema<"Placement">)).options.base;
  expect(given({ left: here, right: there })).toEqual({ left: here?.base, right: there?.base });
  expect(given({ left: here, right: here })).toEqual({ left: here?.base });
});

test("bases that are no longer given by hand are searched for", () => {
  expect(edited(SAVED, withBases(formOf(SAVED, "two"))).base).toEqual({});
});
