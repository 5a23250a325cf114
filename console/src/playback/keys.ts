import { useLayoutEffect } from "preact/hooks";
import { chordOf } from "../monitor/shortcut";

const TYPING = "input[type=text], textarea, select, dialog";

/**
 * Runs the action of a chord, such as "Shift+ArrowLeft", unless the person is typing. Only the
 * arrows repeat: a verdict's key that is held down must not judge one episode after another.
 */
export function useKeys(actions: Record<string, () => unknown>): void {
  useLayoutEffect(() => {
    function listen(event: KeyboardEvent) {
      const action = actions[chordOf(event)];
      if (!action || (event.target instanceof Element && event.target.closest(TYPING))) return;
      event.preventDefault();
      if (!event.repeat || event.code.startsWith("Arrow")) action();
    }
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  });
}
