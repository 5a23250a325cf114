import { useLayoutEffect } from "preact/hooks";
import { connected } from "../core/live";
import { chordOf } from "../monitor/shortcut";

const TYPING = "input[type=text], textarea, select, dialog";

/**
 * Runs the action of a chord, such as "Shift+ArrowLeft", unless the person is typing. Only the
 * arrows repeat while they are held.
 */
export function useKeys(actions: Record<string, (event: KeyboardEvent) => unknown>): void {
  useLayoutEffect(() => {
    function listen(event: KeyboardEvent) {
      const action = connected.peek() && actions[chordOf(event)];
      if (!action || (event.target instanceof Element && event.target.closest(TYPING))) return;
      event.preventDefault();
      if (!event.repeat || event.code.startsWith("Arrow")) action(event);
    }
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  });
}
