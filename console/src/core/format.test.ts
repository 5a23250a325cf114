import { expect, test } from "vitest";
import { bytes, clock, usedPercent } from "./format";

test.each([
  [-0.2, "0:00"],
  [59.9, "0:59"],
  [75, "1:15"],
  [3675, "1:01:15"],
])("%d seconds read as %s", (seconds, text) => expect(clock(seconds)).toBe(text));

test.each([
  [0, "0 B"],
  [999, "999 B"],
  [1500, "1.5 KB"],
  [252e9, "252 GB"],
  [3e15, "3000 TB"],
])("%d bytes read as %s", (count, text) => expect(bytes(count)).toBe(text));

test.each([
  [600, 100],
  [599.9, 99],
  [450, 75],
  [1, 1],
  [0, 0],
])("%d s used of 600 read as %d percent", (usedS, share) =>
  expect(usedPercent(usedS, 600)).toBe(share),
);
