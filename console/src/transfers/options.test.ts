import { expect, test } from "vitest";
import { type Context, DEFAULT_OPTIONS, keptCameras, withCameras, withHands } from "./options";

const contextOf = (cameras: string[] | null) =>
  ({ settings: { capture_mode: "dual_gripper_right_eye" }, offer: { cameras } }) as Context;
const [full, umi] = [contextOf(null), contextOf(["left_wrist", "right_wrist"])];
const forUmi = { ...DEFAULT_OPTIONS, trainer: "umi" as const };

test("any choice of cameras reads back as it was ticked", () => {
  for (const context of [full, umi])
    for (const ticked of [[], ["left_wrist"], ["right_wrist", "head_right"]]) {
      const options = { ...DEFAULT_OPTIONS, ...withCameras(context, "both", ticked) };
      expect(keptCameras(context, options)).toEqual(ticked);
    }
});

test("a hand takes its cameras along, and brings its usual ones back", () => {
  const both = { ...forUmi, ...withCameras(umi, "both", ["left_tactile_left", "head_right"]) };
  const right = { ...both, ...withHands(umi, both, "right") };
  expect(right.cameras).toEqual(["head_right"]);
  expect(withHands(umi, right, "both").cameras).toEqual(["left_wrist", "head_right"]);
});

test("a trainer that loses its only camera with a hand gets the other hand's", () => {
  const both = { ...forUmi, ...withCameras(umi, "both", ["left_wrist"]) };
  expect(keptCameras(umi, { ...both, ...withHands(umi, both, "right") })).toEqual(["right_wrist"]);
});
