/** Numbers as people type them: with a decimal comma, stray spaces, or a Chinese keyboard. */

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)$/;
const CHINESE_STOP = "\u3002";

const plain = (text: string) =>
  text.normalize("NFKC").replace(/[−–]/g, "-").replaceAll(CHINESE_STOP, ".").trim();

/** NaN for anything but one number. */
export function numberIn(text: string): number {
  const typed = plain(text)
    .replace(/^([+-])\s+/, "$1")
    .replace(",", ".");
  return NUMBER.test(typed) ? Number(typed) : Number.NaN;
}

/** A comma is a decimal one wherever it can be, as in "2,5 3". In "2.5,3" and "2,5,3" it is not. */
export function numbersIn(text: string): number[] {
  return plain(text)
    .split(/,?[\s;\u3001]+|,$/)
    .flatMap((word) => (Number.isNaN(numberIn(word)) ? word.split(",") : word))
    .filter(Boolean)
    .map(numberIn);
}

/** Without the noise of a change of units, and never with an exponent. */
export const textOf = (value: number) => String(Number(value.toFixed(4)));
