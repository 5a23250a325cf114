import { streamName } from "../core/names";
import type { Schema } from "../core/schema";
import { Badge, type Tone } from "../ui/Badge";
import {
  DISCARD_REASONS,
  EPISODE_STATES,
  FLAG_NAMES,
  STOP_REASONS,
  VERDICTS,
} from "./episodeWords";
import { UsedBadge } from "./usage";
import "./catalog.css";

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
      <Badge tone={STATE_TONES[state]}>{EPISODE_STATES[state]}</Badge>
      {review && (
        <Badge tone={review.verdict === "pass" ? "good" : "bad"}>{VERDICTS[review.verdict]}</Badge>
      )}
      {state === "discarded" && discard && <small>{DISCARD_REASONS[discard.reason]}</small>}
      {stopped_by && <Badge tone="warn">{STOP_REASONS[stopped_by]}</Badge>}
      {state !== "discarded" && <UsedBadge {...{ used_s, duration_s }} />}
      {[...new Set(flags.map(({ code }) => code))].map((code) => (
        <Badge key={code} tone="warn">
          {FLAG_NAMES[code]}
        </Badge>
      ))}
    </span>
  );
}

export function flagTitle({ code, stream }: Schema<"Flag">): string {
  return stream
    ? `${FLAG_NAMES[code]} · ${stream.split(",").map(streamName).join(", ")}`
    : FLAG_NAMES[code];
}
