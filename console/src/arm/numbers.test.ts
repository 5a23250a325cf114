import { expect, test } from "vitest";
import { numberIn, numbersIn } from "./numbers";

test.each([
  ["2.5", 2.5],
  [" 2,5\u00a0", 2.5],
  ["− 2,5", -2.5],
  ["\uff0d\uff12\u3002\uff15", -2.5],
  [",5", 0.5],
  ["2,", 2],
])("%j is %d", (text, value) => expect(numberIn(text)).toBe(value));

test.each(["", "-", "1 2", "1,234.5", "1.2.3", "5 cm", "0x10", "Infinity"])(
  "%j is no number",
  (text) => expect(numberIn(text)).toBeNaN(),
);

test.each([
  "2.5 3 1.5",
  "2,5 3 1,5",
  "2,5; 3; 1,5",
  "2,5, 3, 1,5,",
  "2.5,3,1.5",
  "2.5\uff0c3\u30011.5",
])("%j is a list of three", (text) => expect(numbersIn(text)).toEqual([2.5, 3, 1.5]));

test("one comma is a decimal one, and several make a list", () => {
  expect(["2,5", "2,5,3", " "].map(numbersIn)).toEqual([[2.5], [2, 5, 3], []]);
});
