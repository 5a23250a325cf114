/** What the daemon knows of arms. */

import { api, listAll } from "../core/api";
import { revision } from "../core/live";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";

export type TargetArm = Schema<"TargetArm">;

const BUSY_POLL_MS = 1000;
const IDLE_POLL_MS = 30_000;

export const armPath = (projectId: string) => `/projects/${projectId}/arm`;

/** As the options of a select. */
export function useBuiltInArms(): (readonly [id: string, name: string])[] {
  const { value = [] } = useResource(() => listAll<Schema<"BuiltInArm">>("/arms"), []);
  return value.map(({ id, name }) => [id, name]);
}

/** Null if the project names none. It is kept fresh. */
export function useTargetArm({ id, target_arm }: Schema<"Project">) {
  return useResource(
    async () =>
      target_arm === null ? null : (await api.get<Schema<"ProjectsArm">>(armPath(id))).arm,
    [id, target_arm, revision.value],
    (arm) => (arm?.placing || (arm?.placement && arm.waiting) ? BUSY_POLL_MS : IDLE_POLL_MS),
  );
}
