/** What Monitor says of the project's target arm: now, and of the last take. */

import { computed } from "@preact/signals";
import { Gauge, type LucideIcon, MoveHorizontal, Play, TriangleAlert } from "lucide-preact";
import { said, t } from "../core/language";
import { motion, type Status } from "../core/live";
import { href } from "../core/router";
import type { Schema } from "../core/schema";
import { SIDES, type Side } from "../scene/frame";
import type { Tone } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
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

const VERDICT_TONES: Record<Schema<"VerdictState">, Tone> = {
  pending: "neutral",
  follows: "good",
  cannot_follow: "warn",
  no_placement: "neutral",
  not_judged: "warn",
};

const watching = (): Record<Status["arm_watch"], string> => ({
  no_arm: "",
  no_placement: t(
    "The target arm has no placement yet. Warnings begin once a take has given it one.",
  ),
  hands: t("You are warned when the target arm cannot follow a hand."),
  failed: t("The warnings about the target arm have stopped after a fault. See the log."),
});

/** Its line among the reasons, which is there before any verdict is, so that nothing jumps. */
export function TargetArm({ target, arm_watch, arm_verdict }: Status) {
  const name = target?.project.target_arm;
  if (!name) return null;
  const verdict = arm_verdict?.episode_id === target.last_episode?.id && arm_verdict;
  const failed = arm_watch === "failed";
  return (
    <li class={`arm-line ${failed ? "warn" : verdict ? VERDICT_TONES[verdict.state] : "neutral"}`}>
      <p>
        <b>{name} ·</b> {verdict && said(verdict)} {(failed || !verdict) && watching()[arm_watch]}
      </p>
      {verdict && (
        <LinkButton
          icon={Play}
          href={href("projects", target.project.id, verdict.task_id, verdict.episode_id)}
        >
          {t("Play it")}
        </LinkButton>
      )}
    </li>
  );
}
