import { t } from "../core/language";
import { sideNames } from "../core/names";
import type { Schema } from "../core/schema";
import { SIDES } from "../scene/frame";
import { anglesOf } from "./angles";
import { same } from "./form";
import "./arm.css";

// In centimetres, as is the whole drawing.
const MARGIN = 24;
const SQUARE = 10;

/** As the operator sees the table: forward is up, and left is left. */
const spotOf = ([forward = 0, left = 0]: readonly number[]) => ({
  x: -100 * left,
  y: -100 * forward,
});

/** The operator, the middle of the work and each base with its X axis, from above. */
export function PlacementMap({ placement }: { placement: Schema<"Placement"> }) {
  const [left, right] = SIDES.map((side) => placement.stands[side]?.base);
  const names = { ...sideNames(), both: t("Both arms' base") };
  const drawn = same(left, right) ? { both: left } : { left, right };
  const bases = (["left", "right", "both"] as const).flatMap((side) => {
    const base = drawn[side];
    if (!base) return [];
    const [, , headingDeg] = anglesOf([base[3], base[4], base[5], base[6]]);
    return { side, headingDeg, ...spotOf(base) };
  });
  const work = spotOf(placement.middle);
  const spots = [spotOf([0, 0]), work, ...bases];
  const around = (all: number[]) =>
    [Math.min(...all) - MARGIN, Math.max(...all) - Math.min(...all) + 2 * MARGIN] as const;
  const [[x, width], [y, height]] = [
    around(spots.map(({ x }) => x)),
    around(spots.map(({ y }) => y)),
  ];
  return (
    <figure class="placement-map">
      <svg
        role="img"
        aria-label={t("The placement from above")}
        viewBox={`${x} ${y} ${width} ${height}`}
      >
        <pattern
          id="placement-squares"
          {...work}
          width={SQUARE}
          height={SQUARE}
          patternUnits="userSpaceOnUse"
        >
          <path class="square" d={`M0 ${SQUARE}V0H${SQUARE}`} />
        </pattern>
        {/* Far larger than the view, whose shape is not that of its box. */}
        <rect
          x={x - 5 * height}
          y={y - width}
          width={width + 10 * height}
          height={height + 2 * width}
          fill="url(#placement-squares)"
        />
        <g class="operator">
          <ellipse rx={18} ry={6} cy={3} opacity={0.4} />
          <circle r={7} />
        </g>
        <path class="work" d={`M${work.x - 6} ${work.y}h12m-6 -6v12`} />
        {bases.map(({ side, x, y, headingDeg }) => (
          <g key={side} class={side} transform={`translate(${x} ${y}) rotate(${-headingDeg})`}>
            <circle r={7} />
            <path d="M0 0V-19m-4 5l4 -5l4 5" />
          </g>
        ))}
      </svg>
      <figcaption>
        <p class="row">
          {bases.map(({ side }) => (
            <small key={side} class={side}>
              ● {names[side]}
            </small>
          ))}
          <small class="work">+ {t("Middle of the work")}</small>
          <small>● {t("Operator")}</small>
        </p>
        <small>
          {t("From above. A square is {square} cm, and an arrow is a base's X axis.", {
            square: SQUARE,
          })}
        </small>
      </figcaption>
    </figure>
  );
}
