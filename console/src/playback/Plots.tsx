import { useMemo } from "preact/hooks";
import { language, t } from "../core/language";
import { sideNames, streamName } from "../core/names";
import { SIDES } from "../scene/frame";
import { type Line, Plot } from "../ui/Plot";
import type { Player } from "./player";
import { robotPlots, type Timeline } from "./timeline";
import type { Words } from "./words";

function handPlots({ hands }: Timeline) {
  const lines = (key: "openings" | "speeds_m_s"): Line[] =>
    SIDES.filter((side) => hands[side]?.[key].length).map((side) => ({
      label: sideNames()[side],
      colour: `--${side}`,
      values: hands[side]?.[key] ?? [],
    }));
  return [
    { label: t("Opening (0 to 1)"), lines: lines("openings") },
    { label: t("Speed (m/s)"), lines: lines("speeds_m_s") },
  ];
}

type Props = { timeline: Timeline; player: Player; words: Words };

export function Plots({ timeline, player, words }: Props) {
  const series = () => timeline.series.map((each) => ({ ...each, key: streamName(each.stream) }));
  // A take that was copied in by hand may lie in a project that has no robot.
  const prefixes = timeline.series.flatMap(({ names }) =>
    names.map((name) => name.replace(/\..*/, "")),
  );
  const arms = words.robot ? Object.keys(words.robot.arms) : prefixes;
  const plots = useMemo(
    () => (timeline.series.length ? robotPlots(series(), arms) : handPlots(timeline)),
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
