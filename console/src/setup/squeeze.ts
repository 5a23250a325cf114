import { SIDES, type Side } from "../scene/frame";

/** About a quarter of the jaws' travel. It is in radians, as they may not be calibrated yet. */
const SQUEEZE_RAD = 0.3;

export type Angles = Partial<Record<Side, number | null>>;

/** The grippers whose jaws have moved from where they were at first. */
export function squeezed(first: Angles, now: Angles): Side[] {
  return SIDES.filter((side) => Math.abs((now[side] ?? NaN) - (first[side] ?? NaN)) > SQUEEZE_RAD);
}
