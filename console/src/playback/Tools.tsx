import { useComputed } from "@preact/signals";
import {
  ArrowLeftToLine,
  ArrowRightToLine,
  MapPinPlus,
  MoveHorizontal,
  Undo2,
} from "lucide-preact";
import type { Episode } from "../catalog/links";
import { t } from "../core/language";
import { Lamp } from "../ui/Badge";
import { Button } from "../ui/Button";
import type { Trouble } from "./arm";
import { canUndo, type Editor, undo } from "./editor";
import { addMark, endAt, keepAll, keptFrames, startAt } from "./edits";
import { useKeys } from "./keys";
import type { Player } from "./player";
import { faultCuts, isMeasured, type Timeline } from "./timeline";
import type { Words } from "./words";

type Props = { episode: Episode; player: Player; editor: Editor };

/** The edits that are made at the frame on show. */
export function Tools({ episode, player, editor: { trim, apply } }: Props) {
  const atFirstFrame = useComputed(() => player.frame.value === 0).value;
  const start = () => apply(startAt(player.frame.peek()));
  const end = () => apply(endAt(player.frame.peek()));
  const mark = () => atFirstFrame || apply(addMark(player.frame.peek()));
  useKeys({ I: start, O: end, M: mark });
  return (
    <div class="tools">
      <Button icon={ArrowLeftToLine} onClick={start}>
        {t("Start here")}
      </Button>
      <Button icon={ArrowRightToLine} onClick={end}>
        {t("End here")}
      </Button>
      <Button icon={MoveHorizontal} disabled={!trim} onClick={() => apply(keepAll)}>
        {t("Reset trim")}
      </Button>
      <Button icon={MapPinPlus} disabled={atFirstFrame} onClick={mark}>
        {t("Add mark")}
      </Button>
      <Undo episode={episode} />
    </div>
  );
}

export function Undo({ episode }: { episode: Episode }) {
  const possible = canUndo(episode);
  useKeys({ Undo: () => possible && undo(episode.id) });
  return (
    <Button icon={Undo2} disabled={!possible} onClick={() => undo(episode.id)}>
      {t("Undo")}
    </Button>
  );
}

type FateProps = {
  timeline: Timeline;
  player: Player;
  editor: Editor;
  words: Words;
  troubles: Trouble[];
};

/** Whether an export has the frame on show, and if not, why. */
export function Fate({ timeline, player, editor, words, troubles }: FateProps) {
  const [first, last] = keptFrames(editor.trim, player);
  const frame = player.frame.value;
  const isAt = ([fromS, toS]: [number, number]) =>
    Math.round(fromS * player.fps) <= frame && frame < Math.round(toS * player.fps);
  const cuts = faultCuts(timeline).filter(({ span_s }) => isAt(span_s));
  const reason = [...new Set(cuts.map(words.cut))].join("; ");

  function fate() {
    if (frame < first || frame > last) return <Lamp>{t("This frame is trimmed off.")}</Lamp>;
    if (timeline.usage.stretches_s.some(isAt)) {
      if (troubles.some(({ span_s }) => isAt(span_s))) {
        return (
          <Lamp tone="warn">
            {t("The arm cannot follow here, so an export in joint space cuts this frame.")}
          </Lamp>
        );
      }
      return <Lamp tone="good">{t("An export uses this frame.")}</Lamp>;
    }
    if (reason) return <Lamp tone="bad">{t("This frame is cut: {reason}", { reason })}</Lamp>;
    if (!isMeasured(timeline, editor)) return <Lamp>{t("Working out the cuts…")}</Lamp>;
    return <Lamp tone="bad">{t("An export leaves this frame out.")}</Lamp>;
  }

  return <small class="fate">{fate()}</small>;
}
