import { expect, test } from "vitest";
import { rigAt, robotPlots, type Timeline } from "./timeline";

const BLANK: Timeline = {
  ...{ episode_id: "e", fps: 30, duration_s: 0, times_s: [], videos: [], hands: {}, head: null },
  ...{
    series: [],
    subtasks: [],
    flags: [],
    invalid_spans_s: [],
    trim: null,
    marks: [],
    recorded_marks: [],
  },
  usage: { duration_s: 0, used_s: 0, stretches_s: [], cuts: [] },
};

test("a thinned take shows the last point before the playhead, with its trail", () => {
  const points = [...Array(100).keys()];
  const left: Timeline["hands"][string] = {
    positions: points.map((point) => [point, 0, 0]),
    orientations: points.map(() => [0, 0, 0, 1]),
    openings: points,
    speeds_m_s: points,
  };
  const times_s = points.map((point) => Number(((point * 2) / 30).toFixed(4)));
  const timeline: Timeline = { ...BLANK, times_s, hands: { left }, invalid_spans_s: [[5, 6]] };
  const hand = rigAt(timeline, 151 / 30).hands.left;
  expect(hand).toMatchObject({ opening: 75, tracked: false });
  expect([hand?.trail[0]?.[0], hand?.trail.at(-1)?.[0]]).toEqual([53, 75]);
  expect(rigAt(timeline, 60).hands.left).toMatchObject({ opening: 99, tracked: true });
});

test("every joint is plotted once, by arm, in a colour of its own", () => {
  const names = [...[..."abcdefghij"].map((joint) => `left.${joint}`), "right.a"];
  const series = [{ key: "qpos", names, values: names.map((_, index) => [index]) }];
  const plots = robotPlots(series, ["left", "right"]);
  expect(plots.map(({ label }) => label)).toEqual(["qpos · left", "qpos · left", "qpos · right"]);
  expect(plots.map(({ lines }) => new Set(lines.map((line) => line.colour)).size)).toEqual([
    5, 5, 1,
  ]);
  expect(plots.flatMap(({ lines }) => lines.flatMap((line) => line.values))).toEqual([
    ...names.keys(),
  ]);
});

test("commands with names of their own are plotted under those", () => {
  const state = { key: "state", names: ["main.a", "main.b", "main.c"], values: [[1], [2], [3]] };
  const commands = { key: "commands", names: ["c.pos", "a.pos"], values: [[4], [5]] };
  const [, plot, ...others] = robotPlots([state, commands], ["main"]);
  expect(others).toEqual([]);
  expect(plot).toMatchObject({
    label: "commands",
    lines: [
      { label: "c.pos", values: [4] },
      { label: "a.pos", values: [5] },
    ],
  });
});
