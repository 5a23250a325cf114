/** What the 3D view shows at one moment. X is forward, Y left, Z up; metres; quaternions xyzw. */

export const SIDES = ["left", "right"] as const;
export const TRAIL_S = 1.5;

export type Side = (typeof SIDES)[number];
export type Vector = [number, number, number];
export type Pose = [position: Vector, orientation: [number, number, number, number]];
export type Box = { low: Vector; high: Vector };

export type Hand = {
  tcp: Pose;
  /** From 0, closed, to 1. */
  opening: number;
  /** Where the TCP was over the last `TRAIL_S`, oldest first. */
  trail: Vector[];
  /** For each point of the trail, whether the target arm fails on the way to the next. */
  failedAlong?: boolean[];
  tracked: boolean;
  /** The target arm cannot follow it. */
  hindered?: boolean;
};

export type Arm = {
  base: Pose;
  /** Each joint, the tip and the fingertips. With none, only the base is drawn. */
  points: Vector[];
  failing: boolean;
};

export type RigFrame = {
  head: Pose | null;
  hands: Partial<Record<Side, Hand>>;
  boxes?: Record<Side, Box>;
  arms?: Partial<Record<Side, Arm>>;
  /** The places that the view must take in, if they are more than an operator's reach. */
  places?: Vector[];
};

export function isInside({ low, high }: Box, [x, y, z]: Vector): boolean {
  return x >= low[0] && x <= high[0] && y >= low[1] && y <= high[1] && z >= low[2] && z <= high[2];
}

// Under a pixel, and over the tremor of a hand that is held still.
const VISIBLE_CHANGE = 0.003;

function measures({ head, hands, boxes, arms }: RigFrame): number[] {
  const perSide = SIDES.map((side) => {
    const [hand, box, arm] = [hands[side], boxes?.[side], arms?.[side]];
    const inside = hand && box && isInside(box, hand.tcp[0]);
    return [
      hand ? [...hand.tcp, hand.opening, hand.trail[0] ?? [], Number(hand.tracked)] : [],
      Number(hand?.hindered ?? false),
      hand?.failedAlong?.filter(Boolean).length ?? 0,
      arm ? [...arm.base, ...arm.points, Number(arm.failing)] : [],
      box ? [box.low, box.high, Number(inside ?? false)] : [],
    ];
  });
  return [head ?? [], perSide].flat(4);
}

export function looksDifferent(drawn: RigFrame, next: RigFrame): boolean {
  const [before, after] = [measures(drawn), measures(next)];
  return (
    before.length !== after.length ||
    before.some((value, index) => Math.abs(value - (after[index] ?? 0)) > VISIBLE_CHANGE)
  );
}
