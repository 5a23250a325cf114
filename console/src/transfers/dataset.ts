/** What an export and an upload have in common: options, a pre-check, and the episodes to take. */

import { useRef, useState } from "preact/hooks";
import { api } from "../core/api";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { stored } from "../core/stored";

export type Options = Omit<Schema<"TaskExport">, "episodes">;
export type Check = Schema<"EpisodeCheck">;

/** Without a task, the whole project. Without episodes, all that are on the device. */
export type Scope = {
  project: Schema<"Project">;
  task?: Schema<"Task">;
  episodes?: Schema<"Episode">[];
};

/** The only option that is remembered: any other would quietly shape the next dataset. */
const lastFormat = stored<Options["format"]>("format", "lerobot-v3");

export const PLAIN: Omit<Options, "format"> = {
  codec: "h264",
  tcp_frame: "same-axes",
  action_source: null,
  segments: "off",
  join_videos: false,
  trim_idle: false,
  without_cameras: [],
  skip_suspect: false,
  include_failed: false,
  skip_blocked: false,
  raw_tactile: false,
  recipes: {},
};

/** `tasks` narrows a whole project to some of its tasks. */
export function useDataset({ project, task, episodes }: Scope, tasks?: string[]) {
  const [options, setOptions] = useState<Options>({ ...PLAIN, format: lastFormat.peek() });
  const [unticked, setUnticked] = useState<string[]>([]);
  const taskIds = task ? [task.id] : tasks;
  const source = taskIds ? { tasks: taskIds } : { project: project.id };
  const everything = episodes?.map(({ id }) => id) ?? null;
  const precheck = usePrecheck({ ...options, ...source, episodes: everything });

  const checks = precheck.value?.episodes ?? [];
  const ticked = checks.filter(({ episode_id }) => !unticked.includes(episode_id ?? ""));
  const included = ticked.filter((check) => check.included);
  const blocked = ticked.filter((check) => check.blockers.length);
  const narrowed = ticked.length < checks.length;
  // Unticking may have cured these. If not, the job refuses before it writes anything.
  const misfits = (precheck.value?.blockers ?? []).filter(
    ({ code, message }) =>
      code !== "no_episodes" && !checks.some(({ file }) => message.startsWith(file)),
  );
  const passes =
    included.length > 0 &&
    (options.skip_blocked || !blocked.length) &&
    (narrowed || !misfits.length);

  function change(changes: Partial<Options>) {
    if (changes.format) lastFormat.value = changes.format;
    setOptions({ ...options, ...changes });
  }

  return {
    ...{
      options,
      change,
      precheck,
      unticked,
      setUnticked,
      included,
      blocked,
      misfits,
      source,
      everything,
    },
    /** Nobody need wait for a long pre-check, unless they have chosen from its list. */
    canStart: precheck.fresh ? passes : !precheck.error && !unticked.length,
    request: {
      ...options,
      episodes: narrowed ? ticked.flatMap(({ episode_id }) => episode_id ?? []) : everything,
    },
  };
}

export type Dataset = ReturnType<typeof useDataset>;

/** A check reads every episode, so only one runs at a time, and those overtaken never do. */
function usePrecheck(request: Partial<Schema<"CombinedExport">>) {
  const asked = JSON.stringify(request);
  const running = useRef<Promise<unknown>>(undefined);
  const { value, error, reload } = useResource(
    async (overtaken) => {
      await Promise.allSettled([running.current]);
      overtaken.throwIfAborted();
      const answer = api.post<Schema<"Precheck">>("/exports/precheck", request);
      running.current = answer;
      return { asked, ...(await answer) };
    },
    [asked],
  );
  return { value, error, reload, fresh: value?.asked === asked };
}
