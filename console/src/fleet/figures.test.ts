import { expect, test } from "vitest";
import { everyDay, firstDay, standsOut } from "./figures";

const tally = (key: string, recorded: number, suspect = 0) => ({
  key,
  recorded,
  suspect,
  accepted: recorded,
  hours: 0,
});

test("a period starts on the browser's own calendar day", () => {
  expect(firstDay(1, new Date(2026, 2, 1, 0, 5))).toBe("2026-03-01");
  expect(firstDay(7, new Date(2026, 2, 1, 23, 55))).toBe("2026-02-23");
});

test("idle days are plotted, but a backpack with its clock in 1970 adds no more than fit", () => {
  const days = everyDay([tally("2026-02-27", 4), tally("2026-03-01", 5)]);
  expect(days.map((day) => day.accepted)).toEqual([4, 0, 5]);
  expect(everyDay([tally("1970-01-01", 1), tally("2026-03-01", 5)])).toHaveLength(90);
  expect(everyDay([])).toEqual([]);
});

test("a backpack stands out by its rate, and not by one bad take or by being alone", () => {
  expect(standsOut(tally("a", 100, 30), 1000, 75)).toBe(true);
  expect(standsOut(tally("a", 100, 8), 1000, 53)).toBe(false);
  expect(standsOut(tally("a", 2, 1), 1000, 50)).toBe(false);
  expect(standsOut(tally("a", 100, 30), 100, 30)).toBe(false);
});
