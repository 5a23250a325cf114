import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { words } from "../core/language";
import { slotName } from "../core/names";
import { showOn, stateOf } from "./stream";
import "./preview.css";

const STATES = words({
  connecting: ["Connecting…", "连接中…"],
  silent: ["No picture; waiting for the camera", "无画面，等待相机恢复"],
  unstable: ["Network unstable; waiting to recover", "网络不稳定，等待恢复"],
  full: ["Too many screens are watching; close one", "观看的屏幕过多，请关闭一个"],
  stopped: ["Streaming stopped", "已停止推流"],
});

/** One camera's live picture. Children join its caption. */
export function Feed({ slot, children }: { slot: string; children?: ComponentChildren }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => (canvas.current ? showOn(canvas.current, slot) : undefined), [slot]);
  const state = stateOf(slot);
  return (
    <figure class="feed" data-slot={slot} data-state={state}>
      <canvas ref={canvas} />
      {state !== "live" && <p>{STATES[state]}</p>}
      <figcaption>
        <span class="clipped">{slotName(slot)}</span>
        {children}
      </figcaption>
    </figure>
  );
}
