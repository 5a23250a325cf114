import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Badge, type Tone } from "../ui/Badge";
import { flagNames } from "./flags";
import { discardReasons, episodeStates, verdictNames } from "./names";
import { UsedBadge } from "./usage";
import "./catalog.css";

const stopReasons = () => ({
  take_limit: t("Stopped at the longest take"),
  disk_nearly_full: t("Stopped before the disk was full"),
});

type Episode = Schema<"Episode">;

export const STATE_TONES: Record<Episode["state"], Tone> = {
  ready: "info",
  uploaded: "good",
  archived: "neutral",
  discarded: "bad",
};

/** Its state and its review, and in a word each, what is wrong with it. */
export function EpisodeBadges({
  episode: { state, review, discard, flags, used_s, duration_s, stopped_by },
}: {
  episode: Episode;
}) {
  return (
    <span class="badges">
      <Badge tone={STATE_TONES[state]}>{episodeStates()[state]}</Badge>
      {review && (
        <Badge tone={review.verdict === "pass" ? "good" : "bad"}>
          {verdictNames()[review.verdict]}
        </Badge>
      )}
      {state === "discarded" && discard && <small>{discardReasons()[discard.reason]}</small>}
      {stopped_by && <Badge tone="warn">{stopReasons()[stopped_by]}</Badge>}
      {state !== "discarded" && <UsedBadge {...{ used_s, duration_s }} />}
      {[...new Set(flags.map(({ code }) => code))].map((code) => (
        <Badge key={code} tone="warn">
          {flagNames()[code] ?? code}
        </Badge>
      ))}
    </span>
  );
}
