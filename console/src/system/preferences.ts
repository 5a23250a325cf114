import { useEffect } from "preact/hooks";
import { api } from "../core/api";
import { language } from "../core/language";
import { status } from "../core/live";
import type { Schema } from "../core/schema";
import { toastError } from "../ui/toasts";

type Preferences = Schema<"Preferences">;

/** Shows the change at once. Should the daemon refuse it, its next status puts things back. */
export function changePreferences(change: Partial<Preferences>): Promise<void> {
  const now = status.peek();
  if (now) status.value = { ...now, preferences: { ...now.preferences, ...change } };
  return api.patch("/preferences", change);
}

/** When the page loads and when the interface language changes; a choice made since then holds. */
export function useVoiceInInterfaceLanguage(): void {
  useEffect(() => {
    changePreferences({ language: language.value }).catch(toastError);
  }, [language.value]);
}
