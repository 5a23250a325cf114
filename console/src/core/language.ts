import { stored } from "./stored";

export type Language = "en" | "zh";

export const language = stored<Language>(
  "language",
  navigator.language.startsWith("zh") ? "zh" : "en",
);

language.subscribe((code) => {
  document.documentElement.lang = code === "zh" ? "zh-CN" : "en";
});

/**
 * A folder's phrases, each as [English, Chinese]: both strings, or both functions.
 * A component that reads one follows the interface language.
 */
export function words<T>(table: { [K in keyof T]: [en: T[K], zh: NoInfer<T[K]>] }): Readonly<T> {
  const phrases = {} as T;
  for (const key in table) {
    const [en, zh] = table[key];
    const get = () => (language.value === "zh" ? zh : en);
    Object.defineProperty(phrases, key, { get, enumerable: true });
  }
  return phrases;
}

/** What the daemon said, in the interface language. */
export function said(notice: { message: string; message_zh: string }): string {
  return language.value === "zh" ? notice.message_zh : notice.message;
}
