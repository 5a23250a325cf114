import { flagTitle } from "../catalog/EpisodeBadges";
import type { Schema } from "../core/schema";
import { Explained } from "../problems/Explained";
import { explainFlag } from "../problems/explain";
import { Badge, Lamp } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import type { Player } from "./player";
import { moment } from "./Transport";
import type { Timeline } from "./timeline";
import { t } from "./words";

const MAX_JUMPS = 16; // as many spans as a flag can have

type Props = { timeline: Timeline; player: Player };

function Jump({ player, toS }: { player: Player; toS: number }) {
  return <Button onClick={() => player.seek(toS)}>{moment(toS)}</Button>;
}

/** Each name is saved as its field is left. */
export function Subtasks({
  timeline,
  player,
  onName,
}: Props & { onName: (index: number, name: string) => void }) {
  if (timeline.subtasks.length < 2) return null;
  return (
    <Card title={t.subtasks}>
      {timeline.subtasks.map(({ index, name, succeeded, span_s: [fromS] }) => (
        <div key={index} class="subtask-name">
          <Jump player={player} toS={fromS} />
          <input
            type="text"
            aria-label={t.subtask(index + 1)}
            placeholder={t.subtask(index + 1)}
            maxLength={4000}
            defaultValue={name}
            onChange={(event) => onName(index, event.currentTarget.value)}
            onKeyDown={(event) =>
              event.key === "Enter" && !event.isComposing && event.currentTarget.blur()
            }
          />
          {!succeeded && <Badge tone="bad">{t.subtaskFailed}</Badge>}
        </div>
      ))}
    </Card>
  );
}

/** What is wrong, with a way to each moment at which it is. It is also the track's legend. */
export function Findings({ timeline: { flags, invalid_spans_s }, player }: Props) {
  if (!flags.length && !invalid_spans_s.length) return null;
  const jumps = (spans: Schema<"Flag">["spans_s"]) => (
    <div class="row">
      {spans.slice(0, MAX_JUMPS).map(([fromS]) => (
        <Jump key={fromS} player={player} toS={fromS} />
      ))}
    </div>
  );
  return (
    <Card title={t.findings}>
      {flags.map((flag) => (
        <div key={flag} class="flag">
          <p>
            <Lamp tone="warn">{flagTitle(flag)}</Lamp>
            <small>
              <Explained {...explainFlag(flag)} />
            </small>
          </p>
          {jumps(flag.spans_s)}
        </div>
      ))}
      {invalid_spans_s.length > 0 && (
        <div class="flag">
          <p>
            <Lamp tone="bad">{t.invalidRows}</Lamp>
          </p>
          {jumps(invalid_spans_s)}
        </div>
      )}
    </Card>
  );
}
