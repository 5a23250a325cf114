import { expect, test } from "vitest";
import type { Vector } from "../scene/frame";
import { byKind, type PlayedArm, placesOf, rigWithArmsAt, type Trouble } from "./arm";
import type { Timeline } from "./timeline";

const STRIDE = 10;
const points = [...Array(20).keys()];
const positions = points.map((point): Vector => [point, 0, 0]);
const hand = { positions, orientations: points.map(() => [0, 0, 0, 1]), openings: points };
const timeline = {
  ...{ fps: 30, times_s: points.map((point) => Number(((point * STRIDE) / 30).toFixed(4))) },
  ...{ hands: { left: hand, right: hand }, head: null, invalid_spans_s: [], usage: { cuts: [] } },
} as unknown as Timeline;

const trouble = (side: Trouble["side"], from: number, to: number, reason = "reach") =>
  ({ side, reason, span_s: [from / 30, to / 30] }) as Trouble;
const figure = {
  base_position: [0, -1, -2],
  base_orientation: [0, 0, 0, 1],
  points: positions.map((at, point) => (point < 15 ? [at] : null)),
};
const arm = {
  arms: { left: figure, right: figure },
  judged_spans_s: [[0, 145 / 30]],
  troubles: [trouble("left", 63, 64), trouble(null, 100, 110, "tools_collide")],
} as unknown as PlayedArm;

const rigAtFrame = (frame: number) => rigWithArmsAt(timeline, arm, frame / 30);
const failing = (frame: number) =>
  Object.values(rigAtFrame(frame).arms ?? {}).map((a) => a.failing);

test("an arm fails at just its own frames, even between two points of a thinned take", () => {
  expect([62, 63, 64, 100].map(failing)).toEqual([
    [false, false],
    [true, false],
    [false, false],
    [true, true],
  ]);
});

test("the trail is marked along each step that has a failing frame", () => {
  const { left, right } = rigAtFrame(85).hands;
  expect(left?.trail.filter((_, step) => left.failedAlong?.[step])).toEqual([[6, 0, 0]]);
  expect(right?.failedAlong).not.toContain(true);
});

test("only the base is drawn where the take is not judged", () => {
  expect(rigAtFrame(144).arms?.left?.points).toEqual([[14, 0, 0]]);
  expect(rigAtFrame(145).arms?.left).toMatchObject({ points: [], failing: false });
});

test("the view takes in the bases and all that is judged", () => {
  const places = placesOf(timeline, arm);
  expect(places).toContainEqual([0, -1, -2]);
  expect(places).toContainEqual([14, 0, 0]);
  expect(places).not.toContainEqual([15, 0, 0]);
  expect(placesOf(timeline, undefined)).toBeUndefined();
});

test("troubles are grouped by arm and reason", () => {
  const troubles = [trouble("left", 0, 1), trouble("right", 0, 1), trouble("left", 5, 6)];
  expect(byKind(troubles).map((alike) => alike.length)).toEqual([2, 1]);
});
