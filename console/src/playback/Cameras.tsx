import { useEffect, useRef, useState } from "preact/hooks";
import { api, type Problem, problemOf } from "../core/api";
import { t } from "../core/language";
import { slotName } from "../core/names";
import { explain } from "../ui/Explained";
import type { Player } from "./player";
import type { Timeline } from "./timeline";
import "../preview/preview.css";

// A browser opens six connections to a host, and a streaming <video> keeps one for good. So the
// videos are fetched whole, a few at a time, which also makes scrubbing independent of the Wi-Fi.
const FETCHED_AT_ONCE = 3;

/** As the operator's body has them, from left to right. A robot's cameras keep their own order. */
const PLACES = ["left_wrist", "head_left", "head_right", "right_wrist"];

type Fetched = { url?: string; error?: Problem };

function useVideos({ episode_id }: Timeline, slots: string[]): Record<string, Fetched> {
  const [videos, setVideos] = useState<Record<string, Fetched>>({});
  useEffect(() => {
    const leaving = new AbortController();
    const waiting = slots.values();
    async function fetchInTurn() {
      for (const slot of waiting) {
        const fetched = await fetchVideo(
          `/episodes/${episode_id}/videos/${encodeURIComponent(slot)}`,
          leaving.signal,
        );
        if (leaving.signal.aborted) return;
        setVideos((others) => ({ ...others, [slot]: fetched }));
      }
    }
    Array.from({ length: FETCHED_AT_ONCE }, fetchInTurn);
    return () => leaving.abort();
  }, [episode_id]);
  return videos;
}

async function fetchVideo(path: string, leaving: AbortSignal): Promise<Fetched> {
  try {
    const url = URL.createObjectURL(await api.get<Blob>(path, {}, leaving));
    leaving.addEventListener("abort", () => URL.revokeObjectURL(url));
    return { url };
  } catch (error) {
    return { error: problemOf(error) };
  }
}

/** Every camera, playing once all have arrived. A tap shows one alone, and another all again. */
export function Cameras({ timeline, player }: { timeline: Timeline; player: Player }) {
  const slots = timeline.videos
    .map(({ slot }) => slot)
    .sort((a, b) => PLACES.indexOf(a) - PLACES.indexOf(b));
  const tactile = slots.filter((slot) => slot.includes("_tactile_"));
  const scenes = slots.filter((slot) => !tactile.includes(slot));
  const videos = useVideos(timeline, [...scenes, ...tactile]);
  const [enlarged, setEnlarged] = useState("");
  const [settled, setSettled] = useState(0);
  useEffect(() => {
    if (settled === slots.length && !player.frame.peek()) player.play();
  }, [settled]);

  const tile = (slot: string) => (
    <button
      key={slot}
      type="button"
      class="feed"
      data-slot={slot}
      aria-pressed={slot === enlarged}
      onClick={() => setEnlarged(enlarged ? "" : slot)}
    >
      <Video {...videos[slot]} player={player} onSettled={() => setSettled((count) => count + 1)} />
      <span class="slot clipped">{slotName(slot)}</span>
    </button>
  );
  return (
    <div class="cameras-played">
      <div>{scenes.map(tile)}</div>
      {tactile.length > 0 && <div class="tactile">{tactile.map(tile)}</div>}
    </div>
  );
}

function Video({
  url,
  error,
  player,
  onSettled,
}: Fetched & { player: Player; onSettled: () => void }) {
  const element = useRef<HTMLVideoElement>(null);
  const [state, setState] = useState<"loading" | "loaded" | "undecodable">("loading");
  const problem = error
    ? explain(error).text
    : state === "undecodable" && t("This browser cannot play the video.");
  useEffect(() => {
    if (state === "loading" && !error) return;
    const detach =
      state === "loaded" && element.current ? player.attach(element.current) : undefined;
    onSettled();
    return detach;
  }, [state, error]);
  return (
    <>
      <video
        ref={element}
        src={url}
        muted
        playsInline
        preload="auto"
        onLoadedMetadata={() => setState("loaded")}
        onError={() => setState("undecodable")}
      />
      {state !== "loaded" && <small>{problem || t("Loading…")}</small>}
    </>
  );
}
