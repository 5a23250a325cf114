/** Flags and discards in people's words. The tables are the daemon's, and come with its guide. */

import { filled } from "./catalogue";
import { said, t, translationOf } from "./language";
import { guide } from "./live";
import { type Robot, streamName } from "./names";
import type { Schema } from "./schema";

type Flag = Schema<"Flag">;

const UNTIL_THE_GUIDE_COMES = "…";

const adviceOf = (help?: { advice: string }) =>
  help ? (translationOf(help, "advice") ?? help.advice) : "";

/** One after the other. Not every language puts a space between them. */
export function sentences(...all: (string | false | undefined)[]): string {
  const join = (first: string, second: string) =>
    first ? t.inContext("two sentences", "{first} {second}", { first, second }) : second;
  return all.filter((each): each is string => !!each).reduce(join, "");
}

export function flagName(code: string): string {
  const help = guide.value?.flags[code];
  return help ? (translationOf(help, "name") ?? help.name) : UNTIL_THE_GUIDE_COMES;
}

/** By code. */
export function flagNames(): Record<string, string> {
  const codes = Object.keys(guide.value?.flags ?? {});
  return Object.fromEntries(codes.map((code) => [code, flagName(code)]));
}

export function flagTitle({ code, stream }: Flag, robot?: Robot): string {
  const part = code === "robot_cannot_follow" ? armsOf(stream) : streamName(stream, robot);
  return stream ? `${flagName(code)} · ${part}` : flagName(code);
}

/** That flag is stored with the hands' trackers, which are not at fault. */
function armsOf(trackers: string): string {
  if (trackers.includes(",")) return t("Both arms");
  return trackers.startsWith("left") ? t("Left arm") : t("Right arm");
}

/** What was measured, and what to do. A detail is stored in English, so only its figures show. */
export function flagText({ code, stream, detail }: Flag): string {
  const [stored = "", firstAt] = detail.replace(`${stream}: `, "").split(", first at ");
  const advice = adviceOf(guide.value?.flags[code]);
  for (const form of guide.value?.flag_details ?? []) {
    const pattern = form.stored.replace("{text}", "(?<text>.+)");
    const found = stored.match(`^${pattern.replace(/\{(\w+)\}/g, "(?<$1>-?[\\d.]+)")}$`);
    if (!found) continue;
    const seconds = firstAt?.replace(" s", "");
    const when = seconds && t("It first happened at {seconds} s.", { seconds });
    return sentences(filled(said(form), found.groups), when, advice);
  }
  return advice;
}

function discardHelp({ reason, detail }: Schema<"Discard">) {
  const discards = guide.value?.discards;
  return discards?.[`${reason}:${detail.split(";")[0]}`] ?? discards?.[reason];
}

/** A sentence, which names the gripper, tracker or eye. */
export function discardText(discard: Schema<"Discard">): string {
  const help = discardHelp(discard);
  return help ? said(help) : UNTIL_THE_GUIDE_COMES;
}

export const discardAdvice = (discard: Schema<"Discard">) => adviceOf(discardHelp(discard));
