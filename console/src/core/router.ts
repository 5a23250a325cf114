import { signal } from "@preact/signals";

// Segments are page names and ids, which never need escaping.
const segments = () => location.hash.slice(1).split("/").filter(Boolean);

/** The address after `#`, split at its slashes: `#/system/voice` is ["system", "voice"]. */
export const route = signal(segments());

addEventListener("hashchange", () => {
  route.value = segments();
});

export function href(...path: string[]): string {
  return `#/${path.join("/")}`;
}

export function go(...path: string[]): void {
  location.hash = href(...path);
}
