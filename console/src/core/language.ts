/**
 * Words are written in English where they are used, as a literal, and `make messages` gathers them.
 * A component that calls `t` follows the interface language, so a table of words is a function.
 */

import { CATALOGUES, filled, findLanguage, tagOf, type Values } from "./catalogue";
import { stored } from "./stored";

export const language = stored("language", navigator.language);
language.value = findLanguage(language.value);

/** The language as `Intl` and HTML name it. */
export const locale = () => tagOf(language.value);

language.subscribe(() => {
  document.documentElement.lang = locale();
});

function lookUp(context: string, english: string, count?: number): string | undefined {
  const catalogue = CATALOGUES.get(language.value);
  const form = count === undefined ? 0 : (catalogue?.pluralForm(count) ?? 0);
  return catalogue?.messages[context]?.[english]?.[form];
}

export function t(english: string, values?: Values): string {
  return t.inContext("", english, values);
}

/** For English that means something else in another place. */
t.inContext = (context: string, english: string, values?: Values): string =>
  filled(lookUp(context, english) || english, values);

t.plural = (one: string, many: string, count: number, values?: Values): string =>
  filled(lookUp("", one, count) || (count === 1 ? one : many), {
    ...values,
    count: count.toLocaleString(locale()),
  });

/** Beside a field such as `message`, the daemon sends `message_zh` and so on, where it has them. */
export function translationOf<T extends object>(sent: T, field: keyof T & string) {
  const name = language.value === "en" ? field : `${field}_${language.value}`;
  return (sent as Record<string, string | undefined>)[name];
}

/** What the daemon said, in the interface language. */
export function said(notice: { message: string }): string {
  return translationOf(notice, "message") ?? notice.message;
}
