/** A browser's own complaint names no field, and is in the browser's language and not the page's. */

import type { Problem } from "../core/api";
import { locale, t } from "../core/language";

function adviceFor(input: HTMLInputElement): string {
  const { validity, min, max, step, maxLength } = input;
  const readable = (bound: string) =>
    Number.isNaN(Number(bound)) ? bound : Number(bound).toLocaleString(locale());
  if (validity.customError) return input.validationMessage;
  if (validity.badInput) return t("give a number");
  if (validity.valueMissing) return t("fill it in");
  if (validity.rangeUnderflow) return t("give {ge} or more", { ge: readable(min) });
  if (validity.rangeOverflow) return t("give {le} or less", { le: readable(max) });
  if (validity.tooLong)
    return t("shorten it to {max_length} characters or fewer", { max_length: maxLength });
  return Number(step || 1) === 1
    ? t("give a whole number")
    : t("give a multiple of {multiple_of}", { multiple_of: step });
}

/** For a form with `noValidate`. It puts the cursor in the first wrong field, and says why. */
export function firstWrongField(form: HTMLFormElement): Problem | undefined {
  const wrong = form.querySelector<HTMLInputElement>(":is(input, textarea, select):invalid");
  if (!wrong) return undefined;
  wrong.closest("details")?.setAttribute("open", "");
  wrong.focus();
  const field = wrong.labels?.[0]?.textContent ?? wrong.ariaLabel ?? "";
  const message = t("Check “{field}”: {advice}.", { field, advice: adviceFor(wrong) });
  return { code: "", message };
}
