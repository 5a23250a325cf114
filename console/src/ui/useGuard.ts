import { useEffect, useMemo, useReducer, useRef } from "preact/hooks";
import { GESTURE_MS, pressOf } from "./gestures";
import { toastError } from "./toasts";

export type Guard = {
  /** Its last action still waits for an answer. */
  busy: boolean;
  /** It was pressed, or came to mean something else, a moment ago. */
  resting: boolean;
  /** Runs the action, if the press is a new one and meant for it. A failure becomes a toast. */
  run: (event: Event, action?: () => unknown) => void;
  restUntil: (timeMs: number) => void;
};

/**
 * Lets one action through for each gesture, for all the buttons and keys that share it.
 *
 * `about` names what they act on, where that can change under a finger. A press counts only if it
 * began once a person could have seen the change, and a slow answer about the last thing does not
 * hold up the next. With `popsUp`, their first showing is such a change too.
 */
export function useGuard(about?: string, popsUp = false): Guard {
  const changed = useRef(popsUp);
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const state = useMemo(
    () => ({ busy: false, readyMs: changed.current ? performance.now() + GESTURE_MS : 0 }),
    [about],
  );
  changed.current = true;
  const restMs = state.readyMs - performance.now();
  useEffect(() => {
    if (restMs <= 0) return;
    const timer = setTimeout(redraw, state.readyMs - performance.now());
    return () => clearTimeout(timer);
  });

  async function carryOut(action?: () => unknown) {
    state.busy = true;
    redraw();
    try {
      await action?.();
    } catch (error) {
      toastError(error);
    }
    state.busy = false;
    redraw();
  }

  function run(event: Event, action?: () => unknown) {
    const { again, beganMs, endedMs } = pressOf(event);
    if (again || state.busy || beganMs < state.readyMs) {
      event.preventDefault(); // or a form would be submitted
      return;
    }
    state.readyMs = endedMs + GESTURE_MS;
    carryOut(action);
  }

  function restUntil(timeMs: number) {
    if (timeMs <= state.readyMs) return;
    state.readyMs = timeMs;
    redraw();
  }

  return { busy: state.busy, resting: restMs > 0, run, restUntil };
}
