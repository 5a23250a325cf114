/** Where the wizard stands. The daemon keeps that, so it outlasts a reload and a restart. */

import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { api } from "../core/api";
import { language } from "../core/language";
import { connected } from "../core/live";
import { href, route } from "../core/router";
import type { Schema } from "../core/schema";
import { changePreferences } from "../system/preferences";

export const SETUP = "setup";

export type Step = Schema<"SetupStep">;
type Progress = Schema<"SetupProgress">;

export const progress = signal<Progress | undefined>(undefined);

/** Null closes the wizard. */
export async function goToStep(step: Step | null): Promise<void> {
  progress.value = await api.put<Progress>("/setup", { step });
}

/** Asks at each connection. An open wizard takes the place of the page that nobody chose. */
export function useSetupProgress(): void {
  useEffect(() => {
    async function ask() {
      const now = await api.get<Progress>("/setup");
      progress.value = now;
      if (!now.step || route.peek().length) return;
      location.replace(href(SETUP));
      // Its owner most likely hears best what they read.
      if (now.step === "language") await changePreferences({ language: language.peek() });
    }
    if (connected.value) ask().catch(() => {}); // the next connection asks again
  }, [connected.value]);
}
