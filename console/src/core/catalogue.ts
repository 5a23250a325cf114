/** One language's translations, as `vite.config.js` makes them from its PO file. */
export type Catalogue = {
  /** Each message's forms, by its context ("" for none) and its English. */
  messages: Record<string, Record<string, string[]>>;
  pluralForm: (count: number) => number;
};

export type Values = Record<string, string | number>;

const files = import.meta.glob<Catalogue>("../../../umi_daemon/locales/*.po", { eager: true });

/** By language, which is the file's name. English has none. */
export const CATALOGUES = new Map(
  Object.entries(files).map(([path, catalogue]) => [path.replace(/.*\/|\.po$/g, ""), catalogue]),
);

export const LANGUAGES = ["en", ...CATALOGUES.keys()];

/** A file is named `pt_BR`, and a browser says `pt-BR`. */
export const tagOf = (language: string) => language.replace("_", "-");

/** Ours for a browser's tag: the one of that region, or else any of that language. */
export function findLanguage(tag: string): string {
  const base = (name: string) => name.split(/[-_]/)[0];
  const alike = LANGUAGES.filter((language) => base(language) === base(tag));
  return alike.find((language) => tagOf(language) === tagOf(tag)) ?? alike[0] ?? "en";
}

/** What its own speakers call it. */
export function languageName(language: string): string {
  const tag = tagOf(language);
  return new Intl.DisplayNames(tag, { type: "language" }).of(tag) ?? tag;
}

/** In one pass, so that a value is never read as a template. */
export function filled(template: string, values: Values = {}): string {
  return template.replace(/\{(\w+)\}/g, (whole, name) => String(values[name] ?? whole));
}
