/** Jobs belong to the daemon. A browser remembers only which one it has open. */

import { api, type Page } from "../core/api";
import { t } from "../core/language";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { stored } from "../core/stored";

export type Job = Schema<"Job">;

const BUSY_POLL_MS = 700;
const IDLE_POLL_MS = 5000; // for the jobs that another tablet starts

/** The id of the job whose dialog is open, also after a reload. */
export const openJob = stored("job", "");

export const isUnderWay = ({ state }: Job) => state === "queued" || state === "running";

export function hasRawCopy({ copies }: Schema<"Episode">): boolean {
  return copies.some(({ format }) => format === "raw");
}

export async function startJob(path: string, body?: unknown): Promise<void> {
  openJob.value = (await api.post<Job>(path, body)).id;
}

/** The jobs, newest first, kept fresh; and whether the daemon has forgotten the open one. */
export function useJobs(): { jobs: Job[]; forgotten: boolean } {
  const opened = openJob.value;
  async function load() {
    // A failure is shown by the shell, and is only a reason to ask again.
    const page = await api.get<Page<Job>>("/jobs").catch(() => undefined);
    const missing = page?.items.every(({ id }) => id !== opened) ? opened : "";
    return { jobs: page?.items ?? [], missing };
  }
  const { value } = useResource(load, [opened], (last) =>
    last?.jobs.some(isUnderWay) ? BUSY_POLL_MS : IDLE_POLL_MS,
  );
  return { jobs: value?.jobs ?? [], forgotten: opened !== "" && value?.missing === opened };
}

export const jobKinds = () => ({
  export: t("Export"),
  upload: t("Upload"),
  archive: t("Archive"),
  restore: t("Restore"),
});
