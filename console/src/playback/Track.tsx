import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { t } from "../core/language";
import type { Trouble } from "./arm";
import type { Editor } from "./editor";
import { endAt, keptFrames, moveMark, removeMark, startAt } from "./edits";
import { along, frameText, Handle } from "./Handle";
import type { Player } from "./player";
import { faultCuts, ownFlags, type Timeline } from "./timeline";
import "./track.css";

type Props = { timeline: Timeline; player: Player; editor: Editor; troubles: Trouble[] };
type Span = [number, number];

/** The whole take, with a handle for each end of its trim and for each mark. */
export function Track({ timeline, player, editor, troubles }: Props) {
  const [held, setHeld] = useState<Record<string, number | undefined>>({});
  const holding = (name: string | number) => (frame?: number) =>
    setHeld((others) => ({ ...others, [name]: frame }));
  const { marks, subtasks, apply } = editor;
  const kept = keptFrames(editor.trim, player);
  const [first, last] = [held.start ?? kept[0], held.end ?? kept[1]];

  const over = ([from, to]: Span) => ({
    left: along(from, player),
    width: along(Math.max(Math.min(to, player.lastFrame) - from, 0), player),
  });
  // So that a name is not hidden under what is trimmed off.
  const fromTrim = ([from, to]: Span): Span => [first < to ? Math.max(from, first) : from, to];
  const band =
    (kind: string) =>
    (span: Span, index = 0) => (
      <span
        key={`${kind} ${span} ${index}`}
        class={kind}
        style={over([span[0] * player.fps, span[1] * player.fps])}
      />
    );

  return (
    <div class={`timeline ${marks.length ? "marked" : ""}`}>
      <Scrubber player={player}>
        {marks.length > 0 &&
          subtasks.map(({ name, succeeded, span: [from, to] }, index) => (
            <span
              key={index}
              class={`subtask clipped ${succeeded ? "" : "bad"}`}
              style={over(fromTrim([held[index - 1] ?? from, held[index] ?? to]))}
            >
              {index + 1} {name}
            </span>
          ))}
        {faultCuts(timeline).map(({ span_s }) => band("cut bad")(span_s))}
        {ownFlags(timeline).flatMap(({ spans_s }) => spans_s.map(band("flagged warn")))}
        {troubles.map(({ span_s }, index) => band("unfollowed bad")(span_s, index))}
        {timeline.invalid_spans_s.map(band("invalid info"))}
        <span class="trimmed" style={over([0, first])} />
        <span class="trimmed" style={over([last, player.lastFrame])} />
      </Scrubber>
      <Handle
        class="start"
        label={t("Start of the trim")}
        frame={first}
        room={[0, last]}
        player={player}
        onHold={holding("start")}
        onSet={(frame) => apply(startAt(frame))}
      />
      {subtasks.map(
        ({ span: [, end], room }, index) =>
          room && (
            <Handle
              key={index}
              class="mark"
              label={t("End of subtask {number}", { number: index + 1 })}
              frame={held[index] ?? end}
              room={room}
              player={player}
              onHold={holding(index)}
              onSet={(frame) => frame === end || apply(moveMark(marks, index, frame))}
              onRemove={() => apply(removeMark(marks, index))}
            >
              {index + 1}
            </Handle>
          ),
      )}
      <Handle
        class="end"
        label={t("End of the trim")}
        frame={last}
        room={[first, player.lastFrame]}
        player={player}
        onHold={holding("end")}
        onSet={(frame) => apply(endAt(frame))}
      />
    </div>
  );
}

/** Apart from the rest, which need not be drawn again for each frame. */
function Scrubber({ player, children }: { player: Player; children: ComponentChildren }) {
  function scrub(event: PointerEvent & { currentTarget: HTMLElement }) {
    if (!event.buttons) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    const { left, width } = event.currentTarget.getBoundingClientRect();
    player.stopAt(Math.round(((event.clientX - left) / width) * player.lastFrame));
  }

  const frame = player.frame.value;
  return (
    <div
      class="track"
      role="slider"
      tabIndex={0}
      aria-label={t("Timeline")}
      aria-valuemin={0}
      aria-valuemax={player.lastFrame}
      aria-valuenow={frame}
      aria-valuetext={frameText(frame, player)}
      onPointerDown={scrub}
      onPointerMove={scrub}
    >
      {children}
      <i style={{ left: along(frame, player) }} />
    </div>
  );
}
