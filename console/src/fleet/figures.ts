import type { Schema } from "../core/schema";

export type Tally = Schema<"Tally">;
export type Measure = "accepted" | "hours";

const DAY_MS = 86_400_000;
const PLOTTED_DAYS = 90;

export function sum(tallies: Tally[], field: Exclude<keyof Tally, "key">): number {
  return tallies.reduce((total, tally) => total + tally[field], 0);
}

export function figure(value: number, digits = 0): string {
  return value.toLocaleString("en", {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
}

/** The first of the last `days` days, by this browser's calendar. */
export function firstDay(days: number, now: Date): string {
  const day = Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - days + 1);
  return new Date(day).toISOString().slice(0, 10);
}

/** The latest days in order, with those on which nothing was recorded. */
export function everyDay(tallies: Tally[]): Tally[] {
  const known = new Map(tallies.map((tally) => [tally.key, tally]));
  const [first = 0, last = -1] = [tallies[0], tallies.at(-1)].map((t) => t && Date.parse(t.key));
  const days: Tally[] = [];
  for (let ms = last; ms >= first && days.length < PLOTTED_DAYS; ms -= DAY_MS) {
    const key = new Date(ms).toISOString().slice(0, 10);
    days.unshift(known.get(key) ?? { key, recorded: 0, accepted: 0, hours: 0, suspect: 0 });
  }
  return days;
}

/** Twice the others' suspect rate, and too far above it to be chance. */
export function standsOut(device: Tally, recorded: number, suspect: number): boolean {
  const others = recorded - device.recorded;
  const expected = (device.recorded * (suspect - device.suspect)) / others;
  return others > 0 && device.suspect >= Math.max(3, 2 * expected, expected + 3 * expected ** 0.5);
}
