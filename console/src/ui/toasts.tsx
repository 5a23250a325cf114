import { signal } from "@preact/signals";
import { problemOf } from "../core/api";
import type { Tone } from "./Badge";
import { Explained, type Explanation, explain } from "./Explained";

const SHOWN_MS = 5000;
const MAX_SHOWN = 3;

const toasts = signal<(Explanation & { tone: Tone })[]>([]);

export function toast(text: string, tone: Tone = "good", english?: string): void {
  const added = { text, english, tone };
  const others = toasts.peek().filter((shown) => shown.text !== text);
  toasts.value = [...others, added].slice(-MAX_SHOWN);
  setTimeout(() => {
    toasts.value = toasts.value.filter((shown) => shown !== added);
  }, SHOWN_MS);
}

export function toastError(error: unknown): void {
  const { text, english } = explain(problemOf(error));
  toast(text, "bad", english);
}

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {toasts.value.map(({ text, english, tone }) => (
        <p key={text} class={`toast ${tone}`}>
          <Explained text={text} english={english} />
        </p>
      ))}
    </div>
  );
}
