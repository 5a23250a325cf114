/** What an export and an upload have in common: options, a pre-check, and the episodes to take. */

import { useRef, useState } from "preact/hooks";
import { placedAs } from "../arm/form";
import { isSet, type Selection } from "../catalog/selection";
import { type Trainer, useOffers } from "../catalog/trainers";
import { ApiError, api } from "../core/api";
import { t } from "../core/language";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { stored } from "../core/stored";
import { startJob } from "./jobs";
import {
  canHoldOut,
  DEFAULT_OPTIONS,
  mistypesOpenWidth,
  type Options,
  TRAINERS_OWN,
  takesJoints,
} from "./options";
import { useSpace } from "./space";

export type Check = Schema<"EpisodeCheck">;

/** Without a task, the whole project. Without episodes, all on the device that match. */
export type Scope = {
  project: Schema<"Project">;
  task?: Schema<"Task">;
  episodes?: Schema<"Episode">[];
  /** How many more were chosen, which a job cannot take. */
  unusable?: number;
  /** The list's, to begin with. */
  selection?: Selection;
};

/** The only option that is remembered: any other would quietly shape the next dataset. */
const lastFormat = stored<Options["format"]>("format", "lerobot-v3");

function afreshFor(trainer: Trainer | null): Partial<Options> {
  return { ...TRAINERS_OWN, trainer, format: trainer ? null : lastFormat.peek() };
}

const OUTDATED = ["precheck_outdated", "episode_not_found"];

/** The codes with which the daemon refuses an arm, whatever the takes. */
const WRONG_ARM = ["invalid_arm", "invalid_urdf", "invalid_tip"];
const TYPING_MS = 600;

const idsOf = (checks: Check[]) => checks.flatMap(({ episode_id }) => episode_id ?? []);

type Choice = {
  /** In place of a whole project: some of its tasks, and any of other projects. */
  tasks?: string[];
  /** Whose cameras are offered, if not the project's. */
  settings?: Schema<"CaptureSettings-Output">;
  /** For an upload, which with no episode to add still carries reviews and deletions. */
  grows?: boolean;
  /** An upload's, whose dataset may have a placement already. */
  destination?: string | null;
};

export function useDataset(scope: Scope, { tasks, settings, grows, destination }: Choice) {
  const { project, task, episodes } = scope;
  const [selection, setSelection] = useState(scope.selection ?? {});
  const [options, setOptions] = useState<Options>({
    ...DEFAULT_OPTIONS,
    ...afreshFor(project.trainer),
  });
  const offers = useOffers(!!project.settings.robot);
  const offer = offers.value?.find(({ trainer }) => trainer === options.trainer);
  const context = offer && { offer, settings: settings ?? project.settings };
  const mistyped = mistypesOpenWidth(options); // as it is while it is being typed
  const isHandheld = !(settings ?? project.settings).robot;
  const space = useSpace(project, isHandheld && takesJoints(options.trainer));
  const [unticked, setUnticked] = useState<string[]>([]);
  const taskIds = task ? [task.id] : tasks;
  const source = taskIds ? { tasks: taskIds } : { project: project.id };
  const everything = {
    episodes: episodes?.map(({ id }) => id) ?? null,
    selection: isSet(selection) ? selection : null,
  };
  const checked = mistyped ? { ...options, open_width_mm: null } : options;
  // The card's words change nothing that is checked, so typing them starts no check.
  const card = { license: null, description: null };
  const kept = space.arm.robot && destination ? { destination } : {};
  const precheck = usePrecheck(
    { ...checked, ...space.arm, ...kept, ...card, ...source, ...everything },
    space.joints ? TYPING_MS : 0, // a search for a placement is too long to begin at each key
  );
  const armProblem = WRONG_ARM.includes(precheck.error?.code ?? "") ? precheck.error : undefined;

  const checks = precheck.value?.episodes ?? [];
  const ticked = checks.filter(({ episode_id }) => !unticked.includes(episode_id ?? ""));
  const included = ticked.filter((check) => check.included);
  const blocked = ticked.filter((check) => check.blockers.length);
  const narrowed = ticked.length < checks.length;
  // Unticking may have cured these. If not, the job refuses before it writes anything.
  const conflicts = (precheck.value?.blockers ?? []).filter(
    ({ code, message }) =>
      code !== "no_episodes" && !checks.some(({ file }) => message.startsWith(file)),
  );
  const passes =
    (included.length > 0 || (grows && !narrowed)) &&
    (options.skip_blocked || !blocked.length) &&
    (narrowed || !conflicts.length);

  function change(changes: Partial<Options>) {
    if (changes.format) lastFormat.value = changes.format;
    setOptions({ ...options, ...changes });
  }

  function chooseTrainer(trainer: Trainer | null) {
    const validation_share = canHoldOut(trainer) ? options.validation_share : null;
    change({ ...afreshFor(trainer), validation_share });
  }

  function chooseSpace(joints: boolean) {
    space.setJoints(joints);
    change({ tcp_frame: DEFAULT_OPTIONS.tcp_frame });
  }

  /** The daemon holds a job to a pre-check of the very episodes that the job names. */
  async function checkedEpisodes() {
    if (!narrowed) return { ...everything, precheck_id: precheck.value?.id };
    const episodes = idsOf(ticked);
    // Fewer takes would find another placement than the one in sight. An upload's may have its own.
    const placement = !grows && precheck.value?.arm?.placement;
    const arm = placement ? placedAs(space.arm, placement) : space.arm;
    const again = await runPrecheck({ ...options, ...arm, ...kept, ...source, episodes });
    const taken = again.episodes.filter((check) => check.included);
    if (idsOf(taken).sort().join() !== idsOf(included).sort().join()) {
      precheck.reload();
      throw new Error(
        t("The episodes have changed since the pre-check. Look at it again, then start."),
      );
    }
    return { ...arm, episodes, precheck_id: again.id };
  }

  /** Starts a job with exactly the episodes in sight. If they have changed, it shows them anew. */
  async function start(path: string, more: object) {
    try {
      await startJob(path, { ...options, ...space.arm, ...(await checkedEpisodes()), ...more });
    } catch (error) {
      if (error instanceof ApiError && OUTDATED.includes(error.code)) {
        precheck.reload();
      }
      throw error;
    }
  }

  const refused = mistyped || space.unfinished || !!precheck.error || (precheck.fresh && !passes);
  return {
    ...{ options, change, offers, context, chooseTrainer, mistyped },
    ...{ space, chooseSpace, armProblem },
    ...{ precheck, unticked, setUnticked, included, blocked, conflicts, refused },
    ...{ source, selection, setSelection, everything, start },
    /** Nobody need wait for a long pre-check, but a list that is in sight is a promise. */
    canStart: !!offer && !refused && (precheck.fresh || !precheck.value),
  };
}

export type Dataset = ReturnType<typeof useDataset>;

type Request = Partial<Omit<Schema<"Precheck">, "selection">> & {
  selection?: Selection | null;
};

function runPrecheck(request: Request) {
  return api.post<Schema<"ShownPrecheck">>("/exports/precheck", request);
}

/** A check reads every episode, so only one runs at a time, and those overtaken never do. */
function usePrecheck(request: Request, restMs: number) {
  const [reloads, setReloads] = useState(0);
  const asked = JSON.stringify([request, reloads]);
  const running = useRef<Promise<unknown>>(undefined);
  const { value, error } = useResource(
    async (overtaken) => {
      const rest = restMs && new Promise((resolve) => setTimeout(resolve, restMs));
      await Promise.allSettled([running.current, rest]);
      overtaken.throwIfAborted();
      const answer = runPrecheck(request);
      running.current = answer;
      return { asked, ...(await answer) };
    },
    [asked],
  );
  const reload = () => setReloads((count) => count + 1);
  return { value, error, reload, fresh: !error && value?.asked === asked };
}
