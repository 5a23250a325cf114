import { computed } from "@preact/signals";
import { motion, status } from "../core/live";
import type { Schema } from "../core/schema";
import { type RigFrame, SIDES, type Side, TRAIL_S, type Vector } from "../scene/frame";

const USABLE: Schema<"Tracking">[] = ["still", "tracked", "unknown"];

const trails: Record<Side, { atMs: number; position: Vector }[]> = { left: [], right: [] };

export function isTracked(hand: Schema<"Motion">["hands"][string]): boolean {
  return USABLE.some((tracking) => tracking === hand.tracking);
}

function extendTrail(side: Side, position: Vector): Vector[] {
  const nowMs = performance.now();
  const recent = trails[side].filter(({ atMs }) => nowMs - atMs < TRAIL_S * 1000);
  trails[side] = [...recent, { atMs: nowMs, position }];
  return trails[side].map((point) => point.position);
}

/** The live rig, for the 3D view. The start boxes show only while they matter. */
export const rigFrame = computed(() => {
  const { start_boxes: boxes, recording } = status.peek() ?? {};
  const frame: RigFrame = { head: motion.value?.head ?? null, hands: {} };
  if (boxes?.left && boxes.right && !recording) {
    frame.boxes = { left: boxes.left, right: boxes.right };
  }
  for (const side of SIDES) {
    const hand = motion.value?.hands[side];
    if (!hand?.tcp) continue;
    const trail = extendTrail(side, hand.tcp[0]);
    frame.hands[side] = {
      tcp: hand.tcp,
      opening: hand.opening ?? 0,
      trail,
      tracked: isTracked(hand),
      hindered: Boolean(hand.hindrance),
    };
  }
  return frame;
});
