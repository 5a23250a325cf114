/** What follows the hands, twenty times a second. */

import { computed } from "@preact/signals";
import { percent } from "../core/format";
import { t } from "../core/language";
import { motion } from "../core/live";
import { gripperNames, sideNames } from "../core/names";
import { SIDES, type Side } from "../scene/frame";
import { RigView } from "../scene/RigView";
import { Lamp } from "../ui/Badge";
import { Card } from "../ui/Card";
import { Progress } from "../ui/Progress";
import { isTracked, rigFrame } from "./rigFrame";

const hasHead = computed(() => Boolean(motion.value?.head));

const trackerTrouble = computed(() => {
  const troubles = SIDES.map((side) => {
    const hand = motion.value?.hands[side];
    if (!hand?.tracking) return t("{side} tracker missing", { side: sideNames()[side] });
    return isTracked(hand) ? "" : t("{side} tracker out of view", { side: sideNames()[side] });
  });
  return troubles.filter(Boolean).join(" · ");
});

function PoseLamp() {
  if (!hasHead.value) return <Lamp tone="bad">{t("No pose")}</Lamp>;
  if (trackerTrouble.value) return <Lamp tone="warn">{trackerTrouble.value}</Lamp>;
  return <Lamp tone="good">{t("Pose online")}</Lamp>;
}

export function PoseCard() {
  return (
    <Card title={t("Arm / headset pose")} class="pose" aside={<PoseLamp />}>
      <RigView frame={rigFrame} />
    </Card>
  );
}

export function Opening({ side }: { side: Side }) {
  const { angle_rad: rad = null, opening = null } = motion.value?.hands[side] ?? {};
  return (
    <Card
      title={gripperNames()[side]}
      class={`opening ${side}`}
      aside={<b>{opening === null ? "–" : percent(opening)}</b>}
    >
      <Progress label={gripperNames()[side]} share={opening ?? 0} />
      <small>
        {rad === null
          ? t("No data")
          : `${rad.toFixed(2)} rad · ${((rad * 180) / Math.PI).toFixed(1)}°`}
      </small>
    </Card>
  );
}
