import { signal } from "@preact/signals";
import { problemOf } from "../core/api";
import { Explained } from "../problems/Explained";
import { type Explanation, explain } from "../problems/explain";
import type { Tone } from "./Badge";

const SHOWN_MS = 5000;
const MAX_SHOWN = 3;

const toasts = signal<(Explanation & { tone: Tone })[]>([]);

export function toast(text: string, tone: Tone = "good", detail?: string): void {
  const added = { text, detail, tone };
  const others = toasts.peek().filter((shown) => shown.text !== text);
  toasts.value = [...others, added].slice(-MAX_SHOWN);
  setTimeout(() => {
    toasts.value = toasts.value.filter((shown) => shown !== added);
  }, SHOWN_MS);
}

export function toastError(error: unknown): void {
  const { text, detail } = explain(problemOf(error));
  toast(text, "bad", detail);
}

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {toasts.value.map(({ text, detail, tone }) => (
        <p key={text} class={`toast ${tone}`}>
          <Explained text={text} detail={detail} />
        </p>
      ))}
    </div>
  );
}
