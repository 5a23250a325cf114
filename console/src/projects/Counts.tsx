import { STATE_TONES } from "../catalog/EpisodeBadges";
import { episodeCount, episodeStates } from "../catalog/names";
import { bytes, clock } from "../core/format";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Lamp } from "../ui/Badge";
import { optionsOf } from "../ui/fields";

type Counts = Schema<"Counts">;

/** How many episodes are in each state, and the room that they take. */
export function StateCounts({ counts }: { counts: Counts }) {
  const states = optionsOf(episodeStates()).filter(([state]) => counts[state]);
  return (
    <p class="state-counts">
      {states.map(([state, name]) => (
        <Lamp key={state} tone={STATE_TONES[state]}>
          {name} {counts[state].toLocaleString("en")}
        </Lamp>
      ))}
      {counts.suspect > 0 && (
        <Lamp tone="warn">
          {t("Suspect")} {counts.suspect.toLocaleString("en")}
        </Lamp>
      )}
      <small>{t("{size} on this device", { size: bytes(counts.local_bytes) })}</small>
    </p>
  );
}

/** All that deleting would take, the discarded episodes too. */
export function contentsOf({ episodes, discarded, seconds, local_bytes }: Counts): string {
  return [episodeCount(episodes + discarded), clock(seconds), bytes(local_bytes)].join(" · ");
}
