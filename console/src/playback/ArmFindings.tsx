import { Check, CircleOff, TriangleAlert } from "lucide-preact";
import { spanText } from "../catalog/usage";
import { said, t, translationOf } from "../core/language";
import { sideNames } from "../core/names";
import { Lamp } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Failure } from "../ui/Explained";
import { byKind, isJudged, type PlayedArm, type Trouble, troublesAt } from "./arm";
import type { Player } from "./player";
import type { ArmResource } from "./usePlayedArm";

const MAX_LISTED = 6; // of each kind; the button for the next one reaches them all
const TONES = { follows: "good", cannot_follow: "bad" } as const;

function titleOf(trouble: Trouble): string {
  const name = translationOf(trouble, "name") ?? trouble.name;
  return trouble.side ? `${name} · ${sideNames()[trouble.side]}` : name;
}

/** The verdict on the take, and a way to each stretch that the arm cannot follow. */
export function ArmFindings({ resource, player }: { resource: ArmResource; player: Player }) {
  const { name, arm, outdated, error, reload } = resource;
  return (
    <Card
      title={t("Target arm")}
      aside={<small class="clipped">{name}</small>}
      class="arm-findings"
    >
      <Failure problem={error}>
        <Button onClick={reload}>{t("Try again")}</Button>
      </Failure>
      {!error && (!arm || outdated) && <Lamp>{t("Checking the take against the arm…")}</Lamp>}
      {arm && !outdated && <Verdict arm={arm} player={player} />}
    </Card>
  );
}

function Verdict({ arm, player }: { arm: PlayedArm; player: Player }) {
  const { state } = arm.verdict;
  const tone = state === "follows" || state === "cannot_follow" ? TONES[state] : null;
  return (
    <>
      <Lamp tone={tone ?? "neutral"}>{said(arm.verdict)}</Lamp>
      {byKind(arm.troubles).map((alike) => (
        <Kind key={`${alike[0].side} ${alike[0].reason}`} alike={alike} player={player} />
      ))}
      {tone && (
        <small>
          {t("Trimmed parts and tracking gaps are not checked, nor collisions with the scene.")}
        </small>
      )}
    </>
  );
}

function Kind({ alike, player }: { alike: [Trouble, ...Trouble[]]; player: Player }) {
  const frameOf = ({ span_s }: Trouble) => Math.round(span_s[0] * player.fps);
  function next() {
    player.stopAt(frameOf(alike.find((each) => frameOf(each) > player.frame.peek()) ?? alike[0]));
  }
  function show(trouble: Trouble) {
    player.stopAt(frameOf(trouble));
    // On a tablet, the figure is out of sight from this card.
    document.querySelector(".poses")?.scrollIntoView({ block: "center" });
  }
  return (
    <div class="arm-troubles">
      <b>{titleOf(alike[0])}</b>
      {alike.slice(0, MAX_LISTED).map((trouble) => (
        <div key={trouble.span_s[0]}>
          <small>{said(trouble)}</small>
          <Button onClick={() => show(trouble)}>{spanText(trouble.span_s)}</Button>
        </div>
      ))}
      {alike.length > MAX_LISTED && (
        <Button onClick={next}>{t("Next of all {count}", { count: alike.length })}</Button>
      )}
    </div>
  );
}

/** How the arm fares at the frame on show. It lies over the 3D view, or stands in for it. */
export function ArmCaption({ arm, player }: { arm: PlayedArm; player: Player }) {
  const frame = player.frame.value;
  if (!Object.keys(arm.arms).length) return null;
  const troubles = troublesAt(arm, player.fps, frame);
  const [tone, Icon, text] = troubles.length
    ? ["bad", TriangleAlert, [...new Set(troubles.map(titleOf))].join("; ")]
    : isJudged(arm, player.fps, frame)
      ? ["good", Check, t("The arm follows")]
      : ["neutral", CircleOff, t("Not checked here")];
  return (
    <p class={`arm-caption ${tone}`}>
      <Icon size={15} aria-hidden />
      {text}
    </p>
  );
}
