import { expect, test } from "vitest";
import { animationOf } from "./pattern";

const green = {
  rgb: [0, 255, 0] as [number, number, number],
  blink_ms: 0,
  breathe_ms: 0,
  duration_ms: 0,
};

function lit(step: typeof green) {
  const { keyframes, duration } = animationOf([step]);
  const on = keyframes.filter(({ color }) => color === "rgb(0 255 0)");
  return { atMs: on.map(({ offset }) => Number(offset) * duration), duration };
}

test("a blink is on, then as long off", () => {
  expect(lit({ ...green, blink_ms: 300 })).toEqual({ atMs: [0, 300], duration: 600 });
});

test("a breath peaks halfway", () => {
  expect(lit({ ...green, breathe_ms: 1000 })).toEqual({ atMs: [500], duration: 1000 });
});

test("a cue pauses before it repeats", () => {
  expect(lit({ ...green, duration_ms: 400 })).toEqual({ atMs: [0, 400], duration: 1600 });
});
