/**
 * A list of names as people type it, or paste it from Python, YAML or `ros2 topic echo`.
 *
 * Commas, semicolons, tabs and lines part the names, so a name may hold spaces. Only in a bare list
 * with none of those do spaces part them. What is in quotes is one name, exactly.
 */

const SEPARATORS = ",;\\t\\n\\r\uff0c\uff1b\u3001";
const QUOTED = `"(?:[^"\\\\]|\\\\.)*"|'[^']*'|\u201c[^\u201d]*\u201d|\u2018[^\u2019]*\u2019`;
const ITEM = new RegExp(`(${QUOTED})|[^${SEPARATORS}\\s][^${SEPARATORS}]*`, "g");
const ITEM_OR_WORD = new RegExp(`(${QUOTED})|\\S+`, "g");
const QUOTED_ITEM = new RegExp(`\\B(?:${QUOTED})`, "g"); // an apostrophe opens none
const SEPARATED = new RegExp(`[${SEPARATORS}]`);

const INVISIBLE = /[\u200b\ufeff]/g;
const LABEL = /^[\w."']+ *[:=]\s*(?=[[({]|- )/; // as in `name: [`
const BRACKETED = /^[[({\u3010\uff08](.*)[\])}\u3011\uff09][,;]?$/s;
const BULLET = /^\s*[-*\u2022] +/gm;

export function namesInList(typed: string): string[] {
  const whole = typed.replace(INVISIBLE, "").trim().replace(LABEL, "");
  const list = (whole.match(BRACKETED)?.[1] ?? whole).trim();
  const bare = list.replace(BULLET, "");
  const isParted = bare !== list || SEPARATED.test(list.replace(QUOTED_ITEM, ""));
  return [...bare.matchAll(isParted ? ITEM : ITEM_OR_WORD)]
    .map(([item, quoted]) => (quoted ? unquoted(quoted) : item.replace(/\s+/g, " ")).trim())
    .filter(Boolean);
}

function unquoted(quoted: string): string {
  try {
    return JSON.parse(quoted);
  } catch {
    return quoted.slice(1, -1);
  }
}

/** Text that `namesInList` reads as exactly these. */
export function listOfNames(names: string[]): string {
  return names
    .map((name) => (/^[\p{L}\p{N}_./-]+$/u.test(name) ? name : JSON.stringify(name)))
    .join(", ");
}
