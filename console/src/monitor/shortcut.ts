import { stored } from "../core/stored";
import { type KeyAction, useChords } from "../ui/keys";

const FORMS = "input, textarea, dialog:has([type=submit])";

/** The keys that start and stop a take in this browser, such as "Ctrl+R". Empty while unbound. */
export const shortcut = stored("shortcut", "");

/** Calls `action` on the shortcut, unless the person is filling in a form. */
export function useShortcut(action: KeyAction): void {
  useChords((chord) => (chord === shortcut.value ? action : undefined), FORMS);
}
