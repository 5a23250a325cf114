import { useComputed } from "@preact/signals";
import { ChevronLeft, ChevronRight, Radio } from "lucide-preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { EpisodeBadges } from "../catalog/EpisodeBadges";
import {
  type Episode,
  episodeHref,
  filterOf,
  listingOf,
  type Project,
  projectHref,
  type Task,
  taskHref,
} from "../catalog/links";
import { episodeName } from "../catalog/names";
import { api } from "../core/api";
import { t } from "../core/language";
import { revision, status } from "../core/live";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { stored } from "../core/stored";
import { Feed } from "../preview/Feed";
import { RigView } from "../scene/RigView";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Heading } from "../ui/Heading";
import { Loaded } from "../ui/Loaded";
import { Cameras } from "./Cameras";
import { useKeys } from "./keys";
import { Cuts, Findings, Subtasks } from "./Marks";
import { Plots } from "./Plots";
import { Player } from "./player";
import { Review } from "./Review";
import { Transport } from "./Transport";
import { rigAt, type Timeline } from "./timeline";
import "./playback.css";

const showsLive = stored("playback.live", false);

type Props = { project: Project; task: Task; episodeId: string };

/** One episode. An episode that cannot be played can still be judged and left. */
export function Playback({ project, task, episodeId }: Props) {
  const path = `/episodes/${episodeId}`;
  const episode = useResource(() => api.get<Episode>(path), [revision.value]);
  const timeline = useResource((left) => api.get<Timeline>(`${path}/timeline`, {}, left), []);
  const neighbours = useResource(
    () => api.get<Schema<"Neighbours">>(`${path}/neighbours`, filterOf(listingOf(task))),
    [revision.value],
  ).value;

  function move(way: "previous" | "next") {
    const id = neighbours?.[way];
    if (id) location.replace(episodeHref(task, id)); // so that Back leads to the list
  }

  useKeys({ B: () => move("previous"), N: () => move("next") });
  return (
    <Loaded resource={episode}>
      {(found) => (
        <div class="page playback">
          <Heading
            trail={[
              [project.name, projectHref(project.id)],
              [task.name, taskHref(task)],
            ]}
            title={episodeName(found.number)}
          >
            <EpisodeBadges episode={found} />
            <Button
              icon={ChevronLeft}
              label={t("Previous episode")}
              disabled={!neighbours?.previous}
              onClick={() => move("previous")}
            />
            <Button
              icon={ChevronRight}
              label={t("Next episode")}
              disabled={!neighbours?.next}
              onClick={() => move("next")}
            />
          </Heading>
          <Review episode={found} onNext={() => move("next")} />
          {timeline.value ? (
            <Played episode={found} recorded={timeline.value} />
          ) : (
            <div class="stage">
              {timeline.error ? (
                <Loaded resource={timeline}>{() => null}</Loaded>
              ) : (
                <p class="empty">{t("Preparing the videos…")}</p>
              )}
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}

function Played({ episode, recorded }: { episode: Episode; recorded: Timeline }) {
  const player = useMemo(() => new Player(recorded.fps, recorded.duration_s), []);
  const rig = useComputed(() => rigAt(recorded, player.seconds));
  const timeline = useSubtaskNames(episode, recorded);
  useEffect(() => () => player.pause(), []);
  useKeys({
    Space: () => player.toggle(),
    ArrowLeft: () => player.step(-1),
    ArrowRight: () => player.step(1),
    "Shift+ArrowLeft": () => player.step(-player.fps),
    "Shift+ArrowRight": () => player.step(player.fps),
    Home: () => player.seek(0),
    End: () => player.seek(recorded.duration_s),
  });
  const shared = { timeline, player };
  return (
    <>
      <div class="stage">
        <Cameras {...shared} />
        <Transport {...shared}>
          <small class="keys">
            {t("Space play · ← → step · P pass · F fail · B back · N next")}
          </small>
          <Button
            kind={showsLive.value ? "primary" : "plain"}
            icon={Radio}
            label={t("Live cameras")}
            onClick={() => (showsLive.value = !showsLive.value)}
          />
        </Transport>
        <Plots timeline={recorded} player={player} />
      </div>
      {recorded.hands.left && (
        <div class="card poses">
          <RigView frame={rig} />
        </div>
      )}
      <div class="stack marks">
        {showsLive.value && <Live />}
        <Cuts {...shared} />
        <Subtasks {...shared} />
        <Findings {...shared} />
      </div>
    </>
  );
}

/**
 * The timeline with the subtasks' present names, whichever tablet gave them. A name that was
 * cleared gives way to the recorded one, which only a new timeline holds.
 */
function useSubtaskNames({ id, subtask_names: names }: Episode, first: Timeline): Timeline {
  const atFirst = useRef(names).current;
  const cleared = atFirst.map((name, index) => Boolean(name) && !names[index]);
  const fresh = useResource(
    async (left) =>
      cleared.includes(true) ? api.get<Timeline>(`/episodes/${id}/timeline`, {}, left) : first,
    [cleared.join()],
  );
  const subtasks = (fresh.value ?? first).subtasks.map((span) => ({
    ...span,
    name: names[span.index] || span.name,
  }));
  return { ...first, subtasks };
}

/** So that a lead can review and still watch the rig. */
function Live() {
  const slots = Object.keys(status.value?.feeds ?? {}).filter(
    (slot) => !slot.includes("_tactile_"),
  );
  return (
    <Card title={t("Live cameras")}>
      <div class="live-feeds">
        {slots.map((slot) => (
          <Feed key={slot} slot={slot} />
        ))}
      </div>
    </Card>
  );
}
