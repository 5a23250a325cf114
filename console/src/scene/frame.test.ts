import { expect, test } from "vitest";
import { type Box, looksDifferent, type RigFrame, type Vector } from "./frame";

const box: Box = { low: [0.1, 0.05, -0.7], high: [0.5, 0.4, -0.3] };

function frame(x: number, trailFrom = x): RigFrame {
  const at = (forward: number): Vector => [forward, 0.2, -0.5];
  const trail = [at(trailFrom), at(x)];
  return {
    head: null,
    hands: { left: { tcp: [at(x), [0, 0, 0, 1]], opening: 1, trail, tracked: true } },
    boxes: { left: box, right: box },
  };
}

test("a tremor is not worth drawing", () => {
  expect(looksDifferent(frame(0.3), frame(0.301))).toBe(false);
});

test.each([
  ["a move", frame(0.3), frame(0.31)],
  ["a millimetre that leaves the box", frame(0.4995), frame(0.5005)],
  ["a trail that shrinks behind a still hand", frame(0.3, 0.1), frame(0.3, 0.2)],
  ["a hand that vanishes", frame(0.3), { ...frame(0.3), hands: {} }],
])("%s is drawn", (_, drawn, next) => expect(looksDifferent(drawn, next)).toBe(true));
