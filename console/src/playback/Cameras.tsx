import { useEffect, useRef, useState } from "preact/hooks";
import { apiUrl } from "../core/api";
import { t } from "../core/language";
import { connected } from "../core/live";
import { isTactile } from "../core/names";
import type { Player } from "./player";
import type { Timeline } from "./timeline";
import type { Words } from "./words";
import "../preview/preview.css";

/** As the operator's body has them, from left to right. A robot's cameras keep their own order. */
const PLACES = ["left_wrist", "head_left", "head_right", "right_wrist"];

type Props = { timeline: Timeline; player: Player; words: Words; onRetry: () => void };

/** Every camera, playing once all have begun. A tap shows one alone, and another all again. */
export function Cameras({ timeline, player, words, onRetry }: Props) {
  const places = words.robot ? Object.keys(words.robot.cameras) : PLACES;
  const videos = [...timeline.videos].sort(
    (a, b) => places.indexOf(a.slot) - places.indexOf(b.slot),
  );
  const tactile = videos.filter(({ slot }) => isTactile(slot, words.robot));
  const [enlarged, setEnlarged] = useState("");
  const unsettled = useRef(new Set(videos.map(({ slot }) => slot))).current;

  const tile = ({ slot, version }: Timeline["videos"][number]) => (
    <Camera
      key={slot}
      slot={slot}
      name={words.stream(slot)}
      finger={isTactile(slot, words.robot)}
      // In pieces, as a browser has too few connections for each video to keep one.
      url={apiUrl(`/episodes/${timeline.episode_id}/videos/${encodeURIComponent(slot)}`, {
        version,
        in_pieces: true,
      })}
      player={player}
      enlarged={slot === enlarged}
      onTap={() => setEnlarged(enlarged ? "" : slot)}
      onRetry={onRetry}
      onSettled={() => {
        if (unsettled.delete(slot) && !unsettled.size && !player.frame.peek()) player.play();
      }}
    />
  );
  return (
    <div class={words.robot ? "cameras-played" : "cameras-played handheld"}>
      <div>{videos.filter((video) => !tactile.includes(video)).map(tile)}</div>
      {tactile.length > 0 && <div class="tactile">{tactile.map(tile)}</div>}
    </div>
  );
}

type CameraProps = {
  slot: string;
  name: string;
  finger: boolean;
  url: string;
  player: Player;
  enlarged: boolean;
  onTap: () => void;
  onRetry: () => void;
  onSettled: () => void;
};

function Camera({ slot, name, finger, url, player, enlarged, ...on }: CameraProps) {
  const element = useRef<HTMLVideoElement>(null);
  const [state, setState] = useState<"loading" | "loaded" | "failed">("loading");
  const [behind, setBehind] = useState(false);

  useEffect(() => {
    if (state === "loading" || !element.current) return;
    const detach = state === "loaded" ? player.attach(element.current) : undefined;
    on.onSettled();
    return detach;
  }, [state]);

  useEffect(() => {
    if (connected.value && state === "failed") retry();
  }, [connected.value]);

  // A video that has only left the page goes on fetching.
  useEffect(() => {
    const video = element.current;
    return () => {
      video?.removeAttribute("src");
      video?.load();
    };
  }, []);

  function retry() {
    setState("loading");
    element.current?.load();
    on.onRetry();
  }

  function problem() {
    return element.current?.canPlayType('video/mp4; codecs="avc1.42E01E"')
      ? t("The video did not load. Tap to try again.")
      : t("This browser cannot play the video.");
  }

  return (
    <button
      type="button"
      class={finger ? "feed finger" : "feed"}
      data-slot={slot}
      aria-pressed={enlarged}
      aria-busy={state === "loading" || (state === "loaded" && behind)}
      onClick={state === "failed" && !enlarged ? retry : on.onTap}
    >
      <video
        ref={element}
        src={url}
        muted
        playsInline
        preload="metadata"
        hidden={state === "failed"}
        onLoadedMetadata={() => setState("loaded")}
        onError={() => setState("failed")}
        onSeeking={() => setBehind(true)}
        onWaiting={() => setBehind(true)}
        onSeeked={({ currentTarget }) => setBehind(currentTarget.seeking)}
        onCanPlay={({ currentTarget }) => setBehind(currentTarget.seeking)}
      />
      <small class={state === "failed" ? "" : "loading"}>
        {state === "failed" ? problem() : t("Loading…")}
      </small>
      <span class="slot clipped">{name}</span>
    </button>
  );
}
