import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { t } from "../core/language";
import { liveRobot } from "../core/live";
import { isTactile, slotName } from "../core/names";
import { showOn, stateOf } from "./stream";
import "./preview.css";

const feedStates = () => ({
  connecting: t("Connecting…"),
  silent: t("No picture; waiting for the camera"),
  unstable: t("Network unstable; waiting to recover"),
  full: t("Too many screens are watching; close one"),
  stopped: t("Streaming stopped"),
});

type Props = { slot: string; children?: ComponentChildren };

/** One camera's live picture. Children join its caption. */
export function Feed({ slot, children }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => (canvas.current ? showOn(canvas.current, slot) : undefined), [slot]);
  const state = stateOf(slot);
  const robot = liveRobot.value;
  return (
    <figure
      class={isTactile(slot, robot) ? "feed finger" : "feed"}
      data-slot={slot}
      data-state={state}
    >
      <canvas ref={canvas} />
      {state !== "live" && <p>{feedStates()[state]}</p>}
      <figcaption>
        <span class="clipped">{slotName(slot, robot)}</span>
        {children}
      </figcaption>
    </figure>
  );
}
