import { type Signal, signal } from "@preact/signals";

/** A value that this browser keeps across reloads, and that its other tabs follow. */
export function stored<T>(name: string, initial: T): Signal<T> {
  const key = `umi.${name}`;
  const read = (): T => JSON.parse(localStorage.getItem(key) ?? "null") ?? initial;
  const value = signal(read());
  value.subscribe((next) => localStorage.setItem(key, JSON.stringify(next)));
  addEventListener("storage", (event) => {
    if (event.key === key) value.value = read();
  });
  return value;
}
