import { useMemo } from "preact/hooks";
import { language } from "../core/language";
import { SIDE_NAMES } from "../core/names";
import { SIDES } from "../scene/frame";
import { type Line, Plot } from "../ui/Plot";
import type { Player } from "./player";
import { robotPlots, type Timeline } from "./timeline";
import { t } from "./words";

function handPlots({ hands }: Timeline) {
  const lines = (key: "openings" | "speeds_m_s"): Line[] =>
    SIDES.map((side) => ({
      label: SIDE_NAMES[side],
      colour: `--${side}`,
      values: hands[side]?.[key] ?? [],
    }));
  return [
    { label: t.opening, lines: lines("openings") },
    { label: t.handSpeed, lines: lines("speeds_m_s") },
  ];
}

export function Plots({ timeline, player }: { timeline: Timeline; player: Player }) {
  const plots = useMemo(
    () => (timeline.hands.left ? handPlots(timeline) : robotPlots(timeline)),
    [timeline, language.value],
  );
  return (
    <div class="plots">
      {plots.map((plot) => (
        <Plot
          key={plot}
          {...plot}
          height={104}
          seconds={timeline.times_s}
          playheadS={player.seconds}
          onSeek={(seconds) => player.seek(seconds)}
        />
      ))}
    </div>
  );
}
