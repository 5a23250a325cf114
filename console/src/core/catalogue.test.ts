import { expect, test } from "vitest";
import { CATALOGUES, filled, findLanguage, languageName } from "./catalogue";

test("the build reads a catalogue's messages, contexts and plural rule", () => {
  const { messages = {}, pluralForm } = CATALOGUES.get("zh") ?? {};
  expect(messages[""]?.Cancel).toHaveLength(1);
  expect(messages["a take"]?.Cancel).not.toEqual(messages[""]?.Cancel);
  expect(pluralForm?.(2)).toBe(0);
});

test("a browser gets its own language where there is a catalogue, and otherwise English", () => {
  expect(["zh-CN", "zh", "en-GB", "xx"].map(findLanguage)).toEqual(["zh", "zh", "en", "en"]);
  expect(languageName("de")).toBe("Deutsch");
});

test("what a user typed is put in as it is", () => {
  expect(filled("{name}: {count}", { name: "{count} $&", count: 0 })).toBe("{count} $&: 0");
});
