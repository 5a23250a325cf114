/** A change takes effect by a restart of the daemon, which is then no fault to report. */

import { signal } from "@preact/signals";
import { api } from "../core/api";
import { revision } from "../core/live";
import { type Resource, useResource } from "../core/resource";
import type { Schema } from "../core/schema";

const LONGEST_MS = 120_000;

export type RestartState = Schema<"RestartState">;

/** From when the daemon says that it is about to restart, until it has, or should have. */
export const restarting = signal(false);

const told = signal(0);
let givingUp: number | undefined;

function note({ pending, waits_for }: RestartState): void {
  clearTimeout(givingUp);
  restarting.value = pending && !waits_for;
  if (restarting.value) givingUp = window.setTimeout(() => (restarting.value = false), LONGEST_MS);
}

/** For the answer to a change. Whatever shows the settings or the disks then asks again. */
export function expectRestart(state: RestartState): void {
  note(state);
  told.value++;
}

/** What a route answers, kept fresh across restarts and other tablets' changes. */
export function useAcrossRestarts<T extends { restart: RestartState }>(
  path: string,
  pauseMs: number,
): Resource<T> {
  async function load(overtaken: AbortSignal) {
    const answer = await api.get<T>(path, undefined, overtaken);
    note(answer.restart);
    return answer;
  }
  const resource = useResource(load, [revision.value, told.value], () => pauseMs);
  return restarting.value ? { ...resource, error: undefined } : resource;
}
