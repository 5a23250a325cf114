/** How much of a take an export uses, and why the rest is cut, for every page that shows it. */

import { moment, usedPercent } from "../core/format";
import { words } from "../core/language";
import { streamName } from "../core/names";
import type { Schema } from "../core/schema";
import { Badge } from "../ui/Badge";

const REASONS = words<Record<Schema<"CutReason">, string>>({
  tracking_gap: ["Not tracked", "追踪丢失"],
  pose_jump: ["Pose jumped", "位姿跳变"],
  recentred: ["The headset had recentred", "头显重置了坐标系"],
  opening_gap: ["No jaw opening", "没有开合度数据"],
  camera_gap: ["No good frame", "没有可用画面"],
  frozen_camera: ["Frozen picture", "画面冻结"],
  undecodable: ["Frames do not decode", "画面无法解码"],
  robot_gap: ["No usable value", "没有可用数值"],
  too_short: ["Under 1 s between cuts", "剩余片段不足 1 秒"],
});

const t = words({
  used: [(share: number) => `${share}% used`, (share: number) => `可用 ${share}%`],
  usedOf: [
    (used: string, whole: string, share: number) => `${used} of ${whole} (${share}%)`,
    (used: string, whole: string, share: number) => `${used} / ${whole}（${share}%）`,
  ],
});

export function cutTitle({ reason, stream }: Schema<"Cut">): string {
  return stream ? `${REASONS[reason]} · ${streamName(stream)}` : REASONS[reason];
}

export function spanText([fromS, toS]: [number, number]): string {
  return [...new Set([moment(fromS), moment(toS)])].join(" – ");
}

export function usedOf(usedS: number, durationS: number): string {
  return t.usedOf(moment(usedS), moment(durationS), usedPercent(usedS, durationS));
}

/** Nothing for a take that is used whole, or whose use is not known yet. */
export function UsedBadge({ used_s, duration_s }: { used_s: number | null; duration_s: number }) {
  const share = usedPercent(used_s ?? duration_s, duration_s);
  return share < 100 ? <Badge tone={share ? "warn" : "bad"}>{t.used(share)}</Badge> : null;
}
