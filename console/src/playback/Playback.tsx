import { useComputed, useSignal } from "@preact/signals";
import { ChevronLeft, ChevronRight, Radio } from "lucide-preact";
import { useEffect, useMemo } from "preact/hooks";
import { EpisodeBadges } from "../catalog/EpisodeBadges";
import {
  type Episode,
  episodeHref,
  listHref,
  type Project,
  projectHref,
  type Task,
} from "../catalog/links";
import { filterQuery } from "../catalog/listing";
import { episodeName } from "../catalog/names";
import { api } from "../core/api";
import { t } from "../core/language";
import { liveRobot, revision, status } from "../core/live";
import { isTactile } from "../core/names";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { stored } from "../core/stored";
import { Feed } from "../preview/Feed";
import { RigView } from "../scene/RigView";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Failure } from "../ui/Explained";
import { Heading } from "../ui/Heading";
import { Loaded } from "../ui/Loaded";
import { ArmCaption, ArmFindings } from "./ArmFindings";
import { type PlayedArm, placesOf, rigWithArmsAt } from "./arm";
import { Cameras } from "./Cameras";
import { editorOf } from "./editor";
import { Cuts, Findings } from "./Findings";
import { switchByEnter, useKeys } from "./keys";
import { Plots } from "./Plots";
import { Player } from "./player";
import { Review } from "./Review";
import { Subtasks } from "./Subtasks";
import { Fate, Tools, Undo } from "./Tools";
import { Track } from "./Track";
import { Transport } from "./Transport";
import { isMeasured, ownFlags, rigAt, type Timeline } from "./timeline";
import { usePlayedArm } from "./usePlayedArm";
import { type Words, wordsFor } from "./words";
import { useEpisode } from "./writes";
import "./playback.css";
import "./arm.css";

const showsLive = stored("playback.live", false);

type Props = { project: Project; task: Task; episodeId: string };

/** One episode. An episode that cannot be played can still be judged and left. */
export function Playback({ project, task, episodeId }: Props) {
  const path = `/episodes/${episodeId}`;
  const words = wordsFor(project);
  const episode = useEpisode(episodeId);
  const timeline = useResource((left) => api.get<Timeline>(`${path}/timeline`, {}, left), []);
  const neighbours = useResource(
    () => api.get<Schema<"Neighbours">>(`${path}/neighbours?${filterQuery.value}`),
    [revision.value, filterQuery.value],
  ).value;

  function move(way: "previous" | "next") {
    const id = neighbours?.[way];
    if (id) location.replace(episodeHref(task, id)); // so that Back leads to the list
  }

  // A move, or the undoing of one, leaves the address naming another task.
  const taskId = episode.value?.task_id ?? task.id;
  useResource(
    async (left) => {
      if (taskId === task.id) return;
      location.replace(episodeHref(await api.get<Task>(`/tasks/${taskId}`, {}, left), episodeId));
    },
    [taskId],
  );

  useEffect(() => {
    addEventListener("keydown", switchByEnter);
    return () => removeEventListener("keydown", switchByEnter);
  }, []);
  useKeys({ B: () => move("previous"), N: () => move("next") });
  return (
    <Loaded resource={episode}>
      {(found) => (
        <div class="page playback">
          <Heading
            trail={[
              [project.name, projectHref(project.id)],
              [task.name, listHref(task)],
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
          <Review episode={found} projectId={project.id} onNext={() => move("next")} />
          {timeline.value ? (
            <Played
              key={timeline.value.videos.map(({ version }) => version).join()}
              project={project}
              episode={found}
              first={timeline.value}
              words={words}
              onRetry={timeline.reload}
            />
          ) : (
            <div class="stage">
              {timeline.error ? (
                <Failure problem={timeline.error} names={{ robot: project.settings.robot }}>
                  <Button onClick={timeline.reload}>{t("Try again")}</Button>
                </Failure>
              ) : (
                <p class="empty">{t("Preparing the videos…")}</p>
              )}
              <div class="tools">
                <Undo episode={found} />
              </div>
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}

type PlayedProps = {
  project: Project;
  episode: Episode;
  first: Timeline;
  words: Words;
  onRetry: () => void;
};

function Played({ project, episode, first, words, onRetry }: PlayedProps) {
  const player = useMemo(
    () => new Player(first.fps, first.duration_s, first.videos.length > 0),
    [],
  );
  const markup = useMarkup(episode, first);
  const timeline = useMemo(() => ({ ...first, ...markup.value }), [first, markup.value]);
  const target = usePlayedArm(project, episode, first);
  const rig = useRig(timeline, target?.arm, player);
  const editor = editorOf(episode, first.recorded_marks, player);
  useEffect(() => () => player.pause(), []);
  useKeys({
    Space: () => player.toggle(),
    ArrowLeft: () => player.step(-1),
    ArrowRight: () => player.step(1),
    "Shift+ArrowLeft": () => player.step(-player.fps),
    "Shift+ArrowRight": () => player.step(player.fps),
    Home: () => player.seek(0),
    End: () => player.seek(first.duration_s),
  });
  const shared = {
    episode,
    timeline,
    player,
    editor,
    words,
    troubles: target?.arm?.troubles ?? [],
  };
  return (
    <>
      <div class="stage">
        <Cameras {...shared} onRetry={onRetry} />
        <Transport player={player}>
          <Button
            kind={showsLive.value ? "primary" : "plain"}
            icon={Radio}
            label={t("Live cameras")}
            onClick={() => (showsLive.value = !showsLive.value)}
          />
        </Transport>
        <Track {...shared} />
        <Fate {...shared} />
        <Tools {...shared} />
        <Plots timeline={first} player={player} words={words} />
        <small class="keys">
          {t(
            "Space play · ← → step · I start · O end · M mark · Ctrl+Z undo · P pass · F fail · B back · N next",
          )}
        </small>
      </div>
      {Object.keys(first.hands).length > 0 && (
        <div class={`card poses ${target ? "with-arm" : ""}`}>
          <RigView frame={rig} />
          {target?.arm && <ArmCaption arm={target.arm} player={player} />}
        </div>
      )}
      <div class="stack marks">
        {showsLive.value && <Live />}
        {markup.error && <Loaded resource={markup}>{() => null}</Loaded>}
        {target && <ArmFindings resource={target} player={player} />}
        <Cuts {...shared} />
        <Subtasks {...shared} />
        <Findings {...shared} />
      </div>
    </>
  );
}

/** What the 3D view shows, which follows the player without rendering again. */
function useRig(timeline: Timeline, arm: PlayedArm | undefined, player: Player) {
  const places = useMemo(() => placesOf(timeline, arm), [arm]);
  const drawn = useSignal({ timeline, arm, places });
  useEffect(() => {
    drawn.value = { timeline, arm, places };
  }, [timeline, arm]);
  return useComputed(() => {
    const { timeline, arm, places } = drawn.value;
    if (!arm) return rigAt(timeline, player.seconds);
    return { ...rigWithArmsAt(timeline, arm, player.seconds), places };
  });
}

/** The cuts and the flags as they are now, without fetching the plots again. */
function useMarkup(episode: Episode, first: Timeline) {
  const [{ id, trim }, flags] = [episode, ownFlags(episode)];
  const unchanged = isMeasured(first, { trim }) && flags.length <= ownFlags(first).length;
  return useResource<Schema<"Markup">>(
    async (left) => (unchanged ? first : api.get(`/episodes/${id}/timeline/markup`, {}, left)),
    [trim?.start_s, trim?.end_s, flags.length, first],
  );
}

/** So that a lead can review and still watch the rig. */
function Live() {
  const slots = Object.keys(status.value?.feeds ?? {}).filter(
    (slot) => !isTactile(slot, liveRobot.value),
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
