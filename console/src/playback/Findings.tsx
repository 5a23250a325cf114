import { spanText, usedOf } from "../catalog/usage";
import { t } from "../core/language";
import { flagText } from "../core/reasons";
import { Lamp } from "../ui/Badge";
import { Card } from "../ui/Card";
import type { Editor } from "./editor";
import { Jump } from "./Jump";
import type { Player } from "./player";
import { isMeasured, ownFlags, type Timeline } from "./timeline";
import type { Words } from "./words";

const MAX_JUMPS = 16; // as many spans as a flag can have

type Props = { timeline: Timeline; player: Player; editor: Editor; words: Words };

function Jumps({ player, spans }: { player: Player; spans: [number, number][] }) {
  return (
    <div class="row">
      {spans.slice(0, MAX_JUMPS).map(([fromS]) => (
        <Jump key={fromS} player={player} toS={fromS} />
      ))}
    </div>
  );
}

/** What a default export keeps of the take, and a way to each cut, by its reason. */
export function Cuts({ timeline, player, editor, words }: Props) {
  const { cuts, stretches_s, used_s, duration_s } = timeline.usage;
  const titles = [...new Set(cuts.map(words.cut))];
  const share = isMeasured(timeline, editor)
    ? usedOf(used_s, duration_s)
    : t("Working out the cuts…");
  return (
    <Card title={t("Used")} aside={share}>
      {titles.length > 0 && (
        <small>
          {stretches_s.length
            ? t.plural(
                "An export cuts the hatched parts, and makes {count} episode of the rest.",
                "An export cuts the hatched parts, and makes {count} episodes of the rest.",
                stretches_s.length,
              )
            : t("No sound stretch of 1 s is left, so an export leaves this take out.")}
        </small>
      )}
      {Object.keys(timeline.hands).length > 0 && !timeline.head && (
        <small>
          {t("Only the full dataset needs a head pose. An export for a trainer does not.")}
        </small>
      )}
      {titles.map((title) => {
        const alike = cuts.filter((cut) => words.cut(cut) === title);
        const spans = alike.map((cut) => cut.span_s);
        return (
          <div key={title} class="flag">
            <p>
              <Lamp tone={alike[0]?.reason === "trimmed" ? "neutral" : "bad"}>{title}</Lamp>
              <small>{spans.slice(0, MAX_JUMPS).map(spanText).join(", ")}</small>
            </p>
            <Jumps player={player} spans={spans} />
          </div>
        );
      })}
    </Card>
  );
}

/** What is wrong, with a way to each moment at which it is. It is also the track's legend. */
export function Findings({ timeline, player, words }: Props) {
  const [flags, { invalid_spans_s }] = [ownFlags(timeline), timeline];
  if (!flags.length && !invalid_spans_s.length) return null;
  return (
    <Card title={t("Flags")}>
      {flags.map((flag, index) => (
        <div key={index} class="flag">
          <p>
            <Lamp tone="warn">{words.flag(flag)}</Lamp>
            <small>{flagText(flag)}</small>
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
