/** One socket carries every feed. It is open only while a tile is in sight. */

import { computed, effect, signal } from "@preact/signals";
import { keepOpen } from "../core/socket";
import { unpack } from "./unpack";

// One answer travels while the last is drawn. More would only queue stale pictures.
const PULLS_AHEAD = 2;

export type FeedState = "connecting" | "live" | "silent" | "unstable" | "full" | "stopped";

export const streaming = signal(true);

const canvases = signal<ReadonlyMap<HTMLCanvasElement, string>>(new Map());
const states = signal<Record<string, FeedState>>({});
const trouble = signal<"unstable" | "full" | undefined>(undefined);
const visible = signal(!document.hidden);
const wanted = computed(() => streaming.value && visible.value && canvases.value.size > 0);

export function stateOf(slot: string): FeedState {
  if (!streaming.value) return "stopped";
  return trouble.value ?? states.value[slot] ?? "connecting";
}

/** Draws a slot's pictures on a canvas, until the function that it returns is called. */
export function showOn(canvas: HTMLCanvasElement, slot: string): () => void {
  canvases.value = new Map(canvases.peek()).set(canvas, slot);
  return () => {
    canvases.value = new Map([...canvases.peek()].filter(([other]) => other !== canvas));
  };
}

function setState(slot: string, state: FeedState) {
  if (states.peek()[slot] !== state) states.value = { ...states.peek(), [slot]: state };
}

async function draw(canvas: HTMLCanvasElement, slot: string, jpeg: Blob | null | undefined) {
  if (jpeg === null) setState(slot, "silent");
  if (!jpeg) return;
  const picture = await createImageBitmap(jpeg);
  if (canvas.width !== picture.width) canvas.width = picture.width;
  if (canvas.height !== picture.height) canvas.height = picture.height;
  canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(picture);
  setState(slot, "live");
}

function connect(): () => void {
  let drawn: Promise<unknown> = Promise.resolve();
  states.value = {};
  return keepOpen("/preview", {
    onOpen(socket) {
      for (let pull = 0; pull < PULLS_AHEAD; pull++) socket.send("");
    },
    onMessage({ data }, socket) {
      trouble.value = undefined;
      drawn = drawn.then(async () => {
        const jpegs = unpack(data);
        const tiles = [...canvases.peek()];
        await Promise.allSettled(tiles.map(([tile, slot]) => draw(tile, slot, jpegs.get(slot))));
        if (socket.readyState === WebSocket.OPEN) socket.send("");
      });
    },
    onLost() {
      trouble.value ??= "unstable";
    },
    onNoRoom(isFull) {
      trouble.value &&= isFull ? "full" : "unstable";
    },
  });
}

document.addEventListener("visibilitychange", () => {
  visible.value = !document.hidden;
});
effect(() => (wanted.value ? connect() : undefined));
