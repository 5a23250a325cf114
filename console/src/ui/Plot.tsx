import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { token } from "./token";

export type Line = { label: string; colour: `--${string}`; values: (number | null)[] };

type Props = {
  label: string;
  seconds: number[];
  /** Keep it the same array between renders: a new one is drawn anew. */
  lines: Line[];
  height?: number;
  /** Drawn over the area of the data, whose width is exactly the span of `seconds`. */
  playheadS?: number;
  onSeek?: (seconds: number) => void;
};

const AXIS_WIDTH = 44;

/** Lines against time. A null value leaves a gap. */
export function Plot({ label, seconds, lines, height = 110, playheadS, onSeek }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const drawn = useRef<uPlot>(null);
  const colours = lines.map(({ colour }) => colour).join();
  const [first = 0, last = first] = [seconds[0], seconds.at(-1)];

  useEffect(() => {
    const element = host.current;
    if (!element) return;
    const axis = { stroke: token("--muted"), grid: { stroke: token("--line"), width: 1 } };
    const options: uPlot.Options = {
      width: element.clientWidth,
      height,
      padding: [8, 0, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false } },
      axes: [
        { ...axis, size: 24, ticks: { show: false } },
        { ...axis, size: AXIS_WIDTH, space: 24, ticks: { show: false } },
      ],
      series: [
        {},
        ...lines.map(({ colour }) => ({
          stroke: token(colour),
          width: 1.5,
          points: { show: false },
        })),
      ],
    };
    const plot = new uPlot(options, [[], ...lines.map(() => [])], element);
    drawn.current = plot;
    const resizes = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height }));
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      plot.destroy();
    };
  }, [colours, height]);

  useEffect(() => {
    drawn.current?.setData([seconds, ...lines.map((line) => line.values)]);
  }, [seconds, lines, height]);

  function seek(event: PointerEvent & { currentTarget: HTMLElement }) {
    if (!event.buttons) return;
    const { left, width } = event.currentTarget.getBoundingClientRect();
    onSeek?.(first + ((event.clientX - left) / width) * (last - first));
  }

  return (
    <figure class="plot" aria-label={label}>
      <figcaption class="row">
        {label}
        {lines.map((line) => (
          <span key={line.label} class="lamp" style={{ "--tone": `var(${line.colour})` }}>
            {line.label}
          </span>
        ))}
      </figcaption>
      <div ref={host} />
      <div
        class="plot-area"
        style={{ left: `${AXIS_WIDTH}px`, height: `${height}px` }}
        onPointerDown={seek}
        onPointerMove={seek}
      >
        {playheadS !== undefined && (
          <i style={{ left: `${(100 * (playheadS - first)) / (last - first)}%` }} />
        )}
      </div>
    </figure>
  );
}
