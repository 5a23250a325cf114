/** The target arm in playback: what the daemon found, and what the 3D view draws of it. */

import type { Schema } from "../core/schema";
import { type RigFrame, SIDES, type Side, TRAIL_S, type Vector } from "../scene/frame";
import { pointAt, rigAt, type Timeline } from "./timeline";

export type PlayedArm = Schema<"PlayedArm">;
export type Trouble = Schema<"SaidTrouble">;
type Span = [number, number];

/** Whether a span has any of the frames from `first` to `last`. */
const meets = ([fromS, toS]: Span, fps: number, first: number, last = first) =>
  Math.round(fromS * fps) <= last && first < Math.round(toS * fps);

export const troublesAt = (arm: PlayedArm, fps: number, frame: number, last = frame) =>
  arm.troubles.filter(({ span_s }) => meets(span_s, fps, frame, last));

export const isJudged = (arm: PlayedArm, fps: number, frame: number) =>
  arm.judged_spans_s.some((span) => meets(span, fps, frame));

/** Of one arm and one reason each, in the order in which they first happen. */
export function byKind(troubles: Trouble[]): [Trouble, ...Trouble[]][] {
  const kinds = new Map<string, [Trouble, ...Trouble[]]>();
  for (const trouble of troubles) {
    const key = `${trouble.side} ${trouble.reason}`;
    if (!kinds.get(key)?.push(trouble)) kinds.set(key, [trouble]);
  }
  return [...kinds.values()];
}

/** All that the arms visit, and the hands while they are judged. */
export function placesOf({ hands }: Timeline, arm?: PlayedArm): Vector[] | undefined {
  const places = SIDES.flatMap((side) => {
    const figure = arm?.arms[side];
    if (!figure) return [];
    const hand = hands[side]?.positions.filter((_, point) => figure.points[point]) ?? [];
    return [figure.base_position, ...figure.points.flatMap((points) => points ?? []), ...hand];
  });
  return places.length ? places : undefined;
}

/** A long take's points are thinned, and its troubles are not. So they go by the frame. */
export function rigWithArmsAt(timeline: Timeline, arm: PlayedArm, seconds: number): RigFrame {
  const { fps, times_s } = timeline;
  const [frame, point] = [Math.round(seconds * fps), pointAt(timeline, seconds)];
  const trailFrames = times_s
    .slice(pointAt(timeline, seconds - TRAIL_S), point + 1)
    .map((timeS) => Math.round(timeS * fps));
  const recent = troublesAt(arm, fps, trailFrames[0] ?? frame, frame);
  const fails = (side: Side, first: number, last = first) =>
    recent.some((each) => (each.side ?? side) === side && meets(each.span_s, fps, first, last));

  const rig = rigAt(timeline, seconds);
  rig.arms = {};
  for (const side of SIDES) {
    const [figure, hand] = [arm.arms[side], rig.hands[side]];
    if (!figure || !hand) continue;
    rig.arms[side] = {
      base: [figure.base_position, figure.base_orientation],
      points: (isJudged(arm, fps, frame) && figure.points[point]) || [],
      failing: fails(side, frame),
    };
    hand.failedAlong = trailFrames.map((from, index) =>
      fails(side, from, (trailFrames[index + 1] ?? frame + 1) - 1),
    );
  }
  return rig;
}
