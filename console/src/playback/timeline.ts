/** From an episode's timeline to what the 3D view and the plots draw. */

import type { Schema } from "../core/schema";
import { type Pose, type RigFrame, SIDES, TRAIL_S } from "../scene/frame";
import type { Line } from "../ui/Plot";

export type Timeline = Schema<"Timeline">;
type Series = { key: string; names: string[]; values: Line["values"][] };

const COLOURS = [
  "--left",
  "--right",
  "--good",
  "--bad",
  "--text",
  "--warn",
  "--muted",
  "--violet",
] as const;

/** The last point at or before a time. Points are evenly spaced, but a long take's are thinned. */
export function pointAt({ times_s, fps }: Timeline, seconds: number): number {
  const stride = Math.round((times_s[1] ?? 0) * fps) || 1;
  return Math.min(Math.max(Math.floor(Math.round(seconds * fps) / stride), 0), times_s.length - 1);
}

function poseAt(track: Schema<"Track"> | null | undefined, point: number): Pose | null {
  const [position, orientation] = [track?.positions[point], track?.orientations[point]];
  return position && orientation ? [position, orientation] : null;
}

export function rigAt(timeline: Timeline, seconds: number): RigFrame {
  const point = pointAt(timeline, seconds);
  const frame: RigFrame = { head: poseAt(timeline.head, point), hands: {} };
  const isAt = ([from, to]: [number, number]) => from <= seconds && seconds < to;
  const cuts = timeline.usage.cuts.filter((cut) => isAt(cut.span_s));
  const bridged = timeline.invalid_spans_s.some(isAt);
  for (const side of SIDES) {
    const hand = timeline.hands[side];
    const tcp = poseAt(hand, point);
    if (!hand || !tcp) continue;
    const lost = cuts.some((cut) => cut.stream === `${side}_tracker` || cut.reason === "recentred");
    const tracked = !lost && !bridged;
    const trail = hand.positions.slice(pointAt(timeline, seconds - TRAIL_S), point + 1);
    frame.hands[side] = { tcp, opening: hand.openings[point] ?? 0, trail, tracked };
  }
  return frame;
}

/** The target arm's flag is left to its own card and band, which say more and are never behind. */
export const ownFlags = ({ flags }: Pick<Timeline, "flags">) =>
  flags.filter(({ code }) => code !== "robot_cannot_follow");

/** The cuts that are nobody's choice. */
export const faultCuts = ({ usage }: Timeline) =>
  usage.cuts.filter(({ reason }) => reason !== "trimmed");

/** Whether its cuts were worked out for this trim. */
export function isMeasured(timeline: Timeline, { trim }: Pick<Timeline, "trim">): boolean {
  return timeline.trim?.start_s === trim?.start_s && timeline.trim?.end_s === trim?.end_s;
}

/**
 * A plot for each arm of each column, split in even parts where colours would run out. A dot in a
 * name that begins with none of the robot's `arms`, as in `elbow.pos`, is only part of that name.
 */
export function robotPlots(series: Series[], arms: string[]): { label: string; lines: Line[] }[] {
  const plots = new Map<string, Omit<Line, "colour">[]>();
  for (const { key, names, values } of series) {
    names.forEach((name, index) => {
      const arm = arms.find((each) => name.startsWith(`${each}.`));
      const label = [key, arm].filter(Boolean).join(" · ");
      const line = { label: name.slice(arm ? arm.length + 1 : 0), values: values[index] ?? [] };
      plots.set(label, [...(plots.get(label) ?? []), line]);
    });
  }
  return [...plots].flatMap(([label, lines]) => {
    const count = Math.ceil(lines.length / COLOURS.length);
    const each = Math.ceil(lines.length / count);
    return Array.from({ length: count }, (_, part) => ({
      label,
      lines: lines
        .slice(part * each, (part + 1) * each)
        .map((line, place) => ({ ...line, colour: COLOURS[place] ?? "--text" })),
    }));
  });
}
