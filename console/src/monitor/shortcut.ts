import { useLayoutEffect } from "preact/hooks";
import { stored } from "../core/stored";

const MODIFIERS = [
  ["ctrlKey", "Ctrl"],
  ["altKey", "Alt"],
  ["shiftKey", "Shift"],
  ["metaKey", "Meta"],
] as const;

const FORMS = "input, textarea, dialog:has([type=submit])";

/** The keys that start and stop a take in this browser, such as "Ctrl+R". Empty while unbound. */
export const shortcut = stored("shortcut", "");

/** By the key's place, so that an input method cannot change it. Empty for a modifier alone. */
export function chordOf(event: KeyboardEvent): string {
  if (/^(Control|Alt|Shift|Meta)/.test(event.code) || !event.code) return "";
  const held = MODIFIERS.filter(([flag]) => event[flag]).map(([, name]) => name);
  return [...held, event.code.replace(/^(Key|Digit)/, "")].join("+");
}

/** Calls `action` on the shortcut, unless the person is filling in a form. */
export function useShortcut(action: (event: KeyboardEvent) => void): void {
  useLayoutEffect(() => {
    function listen(event: KeyboardEvent) {
      if (!shortcut.value || chordOf(event) !== shortcut.value) return;
      if (event.target instanceof Element && event.target.closest(FORMS)) return;
      event.preventDefault();
      action(event);
    }
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  });
}
