import { DISCARD_REASONS } from "../catalog/episodeWords";
import type { Problem } from "../core/api";
import { language } from "../core/language";
import type { Schema } from "../core/schema";
import { CODES, DEVICE_TROUBLES, FLAGS, OTHERWISE } from "./sentences";

/** `detail` is the daemon's English, with its names and numbers, where `text` stands in for it. */
export type Explanation = { text: string; detail?: string };

export function phraseOr(table: Record<string, string>, key: string, otherwise: string): string {
  return (Object.hasOwn(table, key) && table[key]) || otherwise;
}

/** Without the hints at command-line flags, and the folders of episode files. */
export function forConsole(message: string): string {
  return message.replace(/ \(--[^)]*\)/g, "").replace(/\/\S*\/(?=[\w-]+\.mcap)/g, "");
}

export function explain({ code, message }: Problem): Explanation {
  const said = forConsole(message);
  // Refusals come in the language asked for. A Chinese name does not end an English sentence so.
  if (language.value !== "zh" || !code || said.endsWith("。")) return { text: said };
  const sentences = { ...DISCARD_REASONS, ...FLAGS, ...CODES };
  return { text: phraseOr(sentences, code, OTHERWISE.failure), detail: said };
}

export function explainFlag({ code, detail }: Schema<"Flag">): Explanation {
  return explain({ code, message: detail });
}

export function explainDevice(trouble: string, otherwise = OTHERWISE.device): Explanation {
  if (language.value !== "zh") return { text: trouble };
  const known = DEVICE_TROUBLES.find(([english]) => trouble.includes(english));
  return { text: known?.[1] ?? otherwise, detail: trouble };
}
