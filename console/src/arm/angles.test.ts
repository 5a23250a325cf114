import { Euler, Quaternion } from "three";
import { expect, test } from "vitest";
import { type Angles, anglesOf, quaternionOf } from "./angles";

const STEPS = [-135, -90, -30, 0, 45, 90, 180];
const ALL = STEPS.flatMap((roll) =>
  STEPS.flatMap((pitch) => STEPS.map((yaw): Angles => [roll, pitch, yaw])),
);

function byThree(angles: Angles): Quaternion {
  const [roll, pitch, yaw] = angles.map((deg) => (deg * Math.PI) / 180);
  return new Quaternion().setFromEuler(new Euler(roll, pitch, yaw, "ZYX"));
}

test("angles turn as three.js turns them, and come back as the same turn", () => {
  for (const angles of ALL) {
    const [w, x, y, z] = quaternionOf(angles);
    expect(byThree(angles).angleTo(new Quaternion(x, y, z, w))).toBeLessThan(1e-6);
    const back = anglesOf([-3 * w, -3 * x, -3 * y, -3 * z]);
    expect(byThree(angles).angleTo(byThree(back))).toBeLessThan(1e-6);
    if (Math.abs(angles[1]) < 90) expect(back.map((deg) => deg + 0)).toEqual(angles);
  }
});
