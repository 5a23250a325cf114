/** What Monitor says of the project's target arm: now, and of the last take. */

import { computed } from "@preact/signals";
import { Gauge, type LucideIcon, MoveHorizontal, Play, TriangleAlert } from "lucide-preact";
import { said, t } from "../core/language";
import { motion, type Status } from "../core/live";
import { href } from "../core/router";
import type { Schema } from "../core/schema";
import { SIDES, type Side } from "../scene/frame";
import { Lamp, type Tone } from "../ui/Badge";
import "./targetArm.css";

const hands = (): Record<Side, string> => ({ left: t("Left hand"), right: t("Right hand") });

const hindrances = (): Record<Schema<"Hindrance">, [LucideIcon, string]> => ({
  reach: [TriangleAlert, t("Out of reach")],
  joint_limit: [TriangleAlert, t("A joint's limit")],
  singularity: [TriangleAlert, t("A singularity")],
  joint_speed: [Gauge, t("Too fast")],
  opening: [MoveHorizontal, t("Jaws too wide")],
  tools_collide: [TriangleAlert, t("The grippers collide")],
});

const marked = {
  left: computed(() => motion.value?.hands.left?.hindrance),
  right: computed(() => motion.value?.hands.right?.hindrance),
};

/** They lie over the page, so nothing moves when one appears. */
export function HandMarks() {
  return (
    <div class="hand-marks" role="status">
      {SIDES.map((side) => {
        const hindrance = marked[side].value;
        if (!hindrance) return null;
        const [Icon, why] = hindrances()[hindrance];
        return (
          <p key={side} data-side={side}>
            <span>
              <Icon size={22} aria-hidden /> {hands()[side]}
            </span>{" "}
            <b>{why}</b>
          </p>
        );
      })}
    </div>
  );
}

export function ArmName({ target, arm_watch }: Pick<Status, "target" | "arm_watch">) {
  const name = target?.project.target_arm;
  if (!name) return null;
  const trouble = {
    no_arm: "",
    hands: "",
    no_placement: t("No placement yet, so no warnings. It is proposed from the first takes."),
    failed: t("The warnings have stopped after a fault. See the log."),
  }[arm_watch];
  return (
    <div class="arm-name">
      <small class="clipped">{t("Target arm: {name}", { name })}</small>
      {trouble && <small class={arm_watch === "failed" ? "warn" : "neutral"}>{trouble}</small>}
    </div>
  );
}

const VERDICT_TONES: Record<Schema<"VerdictState">, Tone> = {
  pending: "neutral",
  follows: "good",
  cannot_follow: "warn",
  no_placement: "neutral",
  not_judged: "neutral",
};

type VerdictProps = { verdict: Schema<"ArmVerdict">; projectId: string };

export function ArmVerdict({ verdict, projectId }: VerdictProps) {
  return (
    <a class="arm-verdict" href={href("projects", projectId, verdict.task_id, verdict.episode_id)}>
      <Lamp tone={VERDICT_TONES[verdict.state]}>{said(verdict)}</Lamp>
      <span>
        <Play size={14} aria-hidden /> {t("Play it")}
      </span>
    </a>
  );
}
