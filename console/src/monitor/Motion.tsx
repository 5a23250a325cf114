/** What follows the hands, twenty times a second. */

import { computed } from "@preact/signals";
import { percent } from "../core/format";
import { motion } from "../core/live";
import { GRIPPER_NAMES, SIDE_NAMES } from "../core/names";
import { SIDES, type Side } from "../scene/frame";
import { RigView } from "../scene/RigView";
import { Lamp } from "../ui/Badge";
import { Card } from "../ui/Card";
import { Progress } from "../ui/Progress";
import { isTracked, rigFrame } from "./rigFrame";
import { t } from "./words";

const hasHead = computed(() => Boolean(motion.value?.head));

const trackerTrouble = computed(() => {
  const troubles = SIDES.map((side) => {
    const hand = motion.value?.hands[side];
    if (!hand?.tracking) return t.noTracker(SIDE_NAMES[side]);
    return isTracked(hand) ? "" : t.outOfView(SIDE_NAMES[side]);
  });
  return troubles.filter(Boolean).join(" · ");
});

function PoseLamp() {
  if (!hasHead.value) return <Lamp tone="bad">{t.poseOffline}</Lamp>;
  if (trackerTrouble.value) return <Lamp tone="warn">{trackerTrouble.value}</Lamp>;
  return <Lamp tone="good">{t.poseOnline}</Lamp>;
}

export function PoseCard() {
  return (
    <Card title={t.pose} class="pose" aside={<PoseLamp />}>
      <RigView frame={rigFrame} />
    </Card>
  );
}

export function Opening({ side }: { side: Side }) {
  const { angle_rad: rad = null, opening = null } = motion.value?.hands[side] ?? {};
  return (
    <Card
      title={GRIPPER_NAMES[side]}
      class={`opening ${side}`}
      aside={<b>{opening === null ? "–" : percent(opening)}</b>}
    >
      <Progress label={GRIPPER_NAMES[side]} share={opening ?? 0} />
      <small>
        {rad === null
          ? t.gripperOffline
          : `${rad.toFixed(2)} rad · ${((rad * 180) / Math.PI).toFixed(1)}°`}
      </small>
    </Card>
  );
}
