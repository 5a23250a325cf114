import type { Schema } from "../core/schema";

const PAUSE_MS = 1200; // between showings of a pattern that ends by itself
const STEADY_MS = 1000;

type Step = Schema<"LightStep">;
type Moment = { atMs: number; colour: string };

const DARK = "transparent";

/** The colours of one step, at times counted from its start. The browser fades between them. */
function moments({ rgb, blink_ms, breathe_ms, duration_ms }: Step): Moment[] {
  const colour = rgb.some(Boolean) ? `rgb(${rgb.join(" ")})` : DARK;
  const at = (atMs: number, colour: string) => ({ atMs, colour });
  if (breathe_ms) return [at(0, DARK), at(breathe_ms / 2, colour), at(breathe_ms, DARK)];
  if (blink_ms)
    return [at(0, colour), at(blink_ms, colour), at(blink_ms, DARK), at(2 * blink_ms, DARK)];
  return [at(0, colour), at(duration_ms || STEADY_MS, colour)];
}

/** An LED pattern as one loop of an animation of `color`, at its true speed. */
export function animationOf(steps: Step[]): { keyframes: Keyframe[]; duration: number } {
  const pause: Step = { rgb: [0, 0, 0], blink_ms: 0, breathe_ms: 0, duration_ms: PAUSE_MS };
  const timeline: Moment[] = [];
  for (const step of steps.at(-1)?.duration_ms ? [...steps, pause] : steps) {
    const startMs = timeline.at(-1)?.atMs ?? 0;
    timeline.push(...moments(step).map(({ atMs, colour }) => ({ atMs: startMs + atMs, colour })));
  }
  const duration = timeline.at(-1)?.atMs ?? 0;
  const keyframes = timeline.map(({ atMs, colour }) => ({
    offset: atMs / duration,
    color: colour,
  }));
  return { keyframes, duration };
}
