import { explainFlag, flagTitle } from "../catalog/flags";
import { cutTitle, usedOf } from "../catalog/usage";
import { moment } from "../core/format";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Badge, Lamp } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Explained } from "../ui/Explained";
import type { Player } from "./player";
import type { Timeline } from "./timeline";
import { useTyped } from "./unsentText";

const MAX_JUMPS = 16; // as many spans as a flag can have

type Props = { timeline: Timeline; player: Player };

function Jump({ player, toS }: { player: Player; toS: number }) {
  return <Button onClick={() => player.seek(toS)}>{moment(toS)}</Button>;
}

function Jumps({ player, spans }: { player: Player; spans: Schema<"Flag">["spans_s"] }) {
  return (
    <div class="row">
      {spans.slice(0, MAX_JUMPS).map(([fromS]) => (
        <Jump key={fromS} player={player} toS={fromS} />
      ))}
    </div>
  );
}

/** What a default export keeps of the take, and a way to each cut, by its reason. */
export function Cuts({ timeline: { usage }, player }: Props) {
  const titles = [...new Set(usage.cuts.map(cutTitle))];
  const kept = usage.stretches_s.length;
  const spansOf = (title: string) =>
    usage.cuts.filter((cut) => cutTitle(cut) === title).map((cut) => cut.span_s);
  return (
    <Card title={t("Used")} aside={usedOf(usage.used_s, usage.duration_s)}>
      {titles.length > 0 && (
        <small>
          {kept
            ? t.plural(
                "An export cuts the hatched parts, and makes {count} episode of the rest.",
                "An export cuts the hatched parts, and makes {count} episodes of the rest.",
                kept,
              )
            : t("No sound stretch of 1 s is left, so an export leaves this take out.")}
        </small>
      )}
      {titles.map((title) => (
        <div key={title} class="flag">
          <p>
            <Lamp tone="bad">{title}</Lamp>
          </p>
          <Jumps player={player} spans={spansOf(title)} />
        </div>
      ))}
    </Card>
  );
}

export function Subtasks({ timeline, player }: Props) {
  if (timeline.subtasks.length < 2) return null;
  return (
    <Card title={t("Subtasks")}>
      {timeline.subtasks.map(({ index, name, succeeded, span_s: [fromS] }) => (
        <div key={index} class="subtask-name">
          <Jump player={player} toS={fromS} />
          <SubtaskName episodeId={timeline.episode_id} index={index} saved={name} />
          {!succeeded && <Badge tone="bad">{t("Failed")}</Badge>}
        </div>
      ))}
    </Card>
  );
}

type NameProps = { episodeId: string; index: number; saved: string };

function SubtaskName({ episodeId, index, saved }: NameProps) {
  const { value, onChange, onBlur } = useTyped(episodeId, index, saved);
  return (
    <input
      type="text"
      aria-label={t("Subtask {number}", { number: index + 1 })}
      placeholder={t("Subtask {number}", { number: index + 1 })}
      maxLength={4000}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
      onBlur={onBlur}
      onKeyDown={(event) =>
        event.key === "Enter" && !event.isComposing && event.currentTarget.blur()
      }
    />
  );
}

/** What is wrong, with a way to each moment at which it is. It is also the track's legend. */
export function Findings({ timeline: { flags, invalid_spans_s }, player }: Props) {
  if (!flags.length && !invalid_spans_s.length) return null;
  return (
    <Card title={t("Flags")}>
      {flags.map((flag) => (
        <div key={flag} class="flag">
          <p>
            <Lamp tone="warn">{flagTitle(flag)}</Lamp>
            <small>
              <Explained {...explainFlag(flag)} />
            </small>
          </p>
          <Jumps player={player} spans={flag.spans_s} />
        </div>
      ))}
      {invalid_spans_s.length > 0 && (
        <div class="flag">
          <p>
            <Lamp tone="info">{t("Short gaps, bridged in an export")}</Lamp>
          </p>
          <Jumps player={player} spans={invalid_spans_s} />
        </div>
      )}
    </Card>
  );
}
