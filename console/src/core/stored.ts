import { type Signal, signal } from "@preact/signals";

/** A value that this browser keeps across reloads, and that its other tabs follow. */
export function stored<T>(name: string, initial: T): Signal<T> {
  const key = `umi.${name}`;
  const read = (): T => JSON.parse(localStorage.getItem(key) ?? "null") ?? initial;
  const value = signal(read());
  let heard: T | undefined; // from another tab, which may have stored something newer since
  value.subscribe((next) => {
    if (next !== heard) localStorage.setItem(key, JSON.stringify(next));
    heard = undefined;
  });
  addEventListener("storage", (event) => {
    if (event.key !== key) return;
    heard = read();
    value.value = heard;
  });
  return value;
}
