import type { Episode, Project } from "../catalog/links";
import { api } from "../core/api";
import { useResource } from "../core/resource";
import type { PlayedArm } from "./arm";
import type { Timeline } from "./timeline";

/** Nothing without a target arm. The last answer stays, as `outdated`, until the next has come. */
export function usePlayedArm(project: Project, { id, trim }: Episode, first: Timeline) {
  const { target_arm: name, arm_key } = project;
  const version = first.videos[0]?.version; // changes if the rows have moved
  const asked = JSON.stringify([name, arm_key, trim, version]);
  const { value, error, reload } = useResource(
    async (left) => {
      const arm = name ? await api.get<PlayedArm>(`/episodes/${id}/arm`, {}, left) : undefined;
      return { arm, asked };
    },
    [asked],
  );
  if (!name) return undefined;
  const arm = error ? undefined : value?.arm;
  return { name, arm, outdated: value?.asked !== asked, error, reload };
}

export type ArmResource = NonNullable<ReturnType<typeof usePlayedArm>>;
