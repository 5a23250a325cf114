import { Pause, Play, StepBack, StepForward } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { flagTitle } from "../catalog/flags";
import { cutTitle } from "../catalog/usage";
import { moment } from "../core/format";
import { t } from "../core/language";
import { Button } from "../ui/Button";
import type { Player } from "./player";
import type { Timeline } from "./timeline";

const SPEEDS = [1, 2, 4, 0.25, 0.5];

type Props = { timeline: Timeline; player: Player };

/** The buttons, and the track that the plots under it share. Children join the buttons. */
export function Transport({ timeline, player, children }: Props & { children: ComponentChildren }) {
  const [playing, speed] = [player.playing.value, player.speed.value];
  const nextSpeed = () => (player.speed.value = SPEEDS[SPEEDS.indexOf(speed) + 1] ?? 1);
  return (
    <div class="transport">
      <div class="row">
        <Button
          repeats
          icon={StepBack}
          label={t("One frame back")}
          onClick={() => player.step(-1)}
        />
        <Button
          repeats
          icon={StepForward}
          label={t("One frame on")}
          onClick={() => player.step(1)}
        />
        <Button repeats label={t("Playback speed")} onClick={nextSpeed}>
          {speed}×
        </Button>
        <p>
          <b>{moment(player.seconds)}</b> / {moment(player.lastFrame / player.fps)}
          <small> {t("frame {frame}", { frame: player.frame.value })}</small>
        </p>
        {children}
      </div>
      <Button
        kind="primary"
        icon={playing ? Pause : Play}
        label={playing ? t("Pause") : t("Play")}
        onClick={() => player.toggle()}
      />
      <Track timeline={timeline} player={player} />
    </div>
  );
}

function Track({ timeline: { subtasks, flags, invalid_spans_s, usage }, player }: Props) {
  const endS = Math.max(player.lastFrame, 1) / player.fps;
  const share = (seconds: number) => `${100 * Math.min(seconds / endS, 1)}%`;
  const over = ([from, to]: [number, number]) => ({
    left: share(from),
    width: share(Math.min(to, endS) - from),
  });

  function scrub(event: PointerEvent & { currentTarget: HTMLElement }) {
    if (!event.buttons) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    const { left, width } = event.currentTarget.getBoundingClientRect();
    player.seek(((event.clientX - left) / width) * endS);
  }

  return (
    <div
      class="track"
      role="slider"
      tabIndex={0}
      aria-label={t("Timeline")}
      aria-valuemin={0}
      aria-valuemax={player.lastFrame}
      aria-valuenow={player.frame.value}
      aria-valuetext={moment(player.seconds)}
      onPointerDown={scrub}
      onPointerMove={scrub}
    >
      {subtasks.length > 1 &&
        subtasks.map(({ index, name, succeeded, span_s }) => (
          <span
            key={index}
            class={`subtask clipped ${succeeded ? "" : "bad"}`}
            style={over(span_s)}
          >
            {index + 1} {name}
          </span>
        ))}
      {usage.cuts.map((cut) => (
        <span key={cut} class="cut bad" title={cutTitle(cut)} style={over(cut.span_s)} />
      ))}
      {flags.flatMap((flag) =>
        flag.spans_s.map((span) => (
          <span key={span} class="flagged warn" title={flagTitle(flag)} style={over(span)} />
        )),
      )}
      {invalid_spans_s.map((span) => (
        <span
          key={span}
          class="invalid info"
          title={t("Short gaps, bridged in an export")}
          style={over(span)}
        />
      ))}
      <i style={{ left: share(player.seconds) }} />
    </div>
  );
}
