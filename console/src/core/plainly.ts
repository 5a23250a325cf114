/** The daemon's sentences are written for a terminal too, where things go by what one types. */

import { t } from "./language";
import { status } from "./live";
import { type Robot, slotName } from "./names";

/** What a sentence about takes may name. A task's id is the name of its folder. */
export type Names = { robot: Robot; tasks?: { id: string; name: string }[] };

const COMMAND_LINE_HINT = /( \(|\uff08)(--|`umi )[^)\uff09]*[)\uff09]/g;
const EPISODE_FILE = /(?:\/[^\s/]+)*\/projects\/\w+\/(\w+)\/episode_(\d+)\.mcap/g;
const WHOLE_WORD = /[\w/-]+/g; // so that no part of a serial or a path is taken for a camera

/** With no hint at the command line, and with episodes for files. `names` also words the cameras. */
export function plainly(sentence: string, names?: Names): string {
  function episode(_: string, taskId: string, number: string): string {
    const task = names?.tasks?.find(({ id }) => id === taskId);
    const name = t("Episode {number}", { number: Number(number) });
    return task ? `${task.name} · ${name}` : name;
  }
  const dataFolder = status.peek()?.host.disk.path ?? ""; // which may have spaces
  const text = sentence
    .replace(COMMAND_LINE_HINT, "")
    .replaceAll(`${dataFolder}/projects/`, "/projects/")
    .replace(EPISODE_FILE, episode);
  return names ? text.replace(WHOLE_WORD, (word) => slotName(word, names.robot)) : text;
}
