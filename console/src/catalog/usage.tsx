/** How much of a take an export uses, and why the rest is cut, for every page that shows it. */

import { moment, usedPercent } from "../core/format";
import { t } from "../core/language";
import { type Robot, streamName } from "../core/names";
import type { Schema } from "../core/schema";
import { Badge } from "../ui/Badge";

const cutReasons = (): Record<Schema<"CutReason">, string> => ({
  tracking_gap: t("Not tracked"),
  pose_jump: t("Pose jumped"),
  recentred: t("The headset had recentred"),
  opening_gap: t("No jaw opening"),
  camera_gap: t("No good frame"),
  frozen_camera: t("Frozen picture"),
  undecodable: t("Frames do not decode"),
  robot_gap: t("No usable value"),
  robot_cannot_follow: t("The target arm cannot follow"),
  too_short: t("Under 1 s between cuts"),
  under_horizon: t("Too short for the trainer"),
  trimmed: t("Trimmed off"),
});

const hindrances = (): Record<Schema<"Hindrance">, string> => ({
  reach: t("Out of reach"),
  joint_limit: t("A joint's limit"),
  singularity: t("A singularity"),
  joint_speed: t("Too fast"),
  opening: t("Jaws too wide"),
  tools_collide: t("The grippers collide"),
});

function troubleTitle({ reason, side, joint, slow_down }: Schema<"Trouble">): string {
  const arm = side && { left: t("Left arm"), right: t("Right arm") }[side];
  const times = slow_down && (Math.ceil(slow_down * 10) / 10).toFixed(1);
  const remedy = times && t("{times} times slower would do", { times });
  return [hindrances()[reason], arm, joint, remedy].filter(Boolean).join(" · ");
}

export function cutTitle({ reason, stream, trouble }: Schema<"Cut">, robot?: Robot): string {
  if (trouble) return troubleTitle(trouble);
  return stream ? `${cutReasons()[reason]} · ${streamName(stream, robot)}` : cutReasons()[reason];
}

export function spanText([fromS, toS]: [number, number]): string {
  return [...new Set([moment(fromS), moment(toS)])].join(" – ");
}

export function usedOf(usedS: number, durationS: number): string {
  return t("{used} of {whole} ({share}%)", {
    used: moment(usedS),
    whole: moment(durationS),
    share: usedPercent(usedS, durationS),
  });
}

/** Nothing for a take that is used whole, or whose use is not known yet. */
export function UsedBadge({ used_s, duration_s }: { used_s: number | null; duration_s: number }) {
  const share = usedPercent(used_s ?? duration_s, duration_s);
  return share < 100 ? (
    <Badge tone={share ? "warn" : "bad"}>{t("{share}% used", { share })}</Badge>
  ) : null;
}
