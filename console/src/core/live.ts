/** The daemon's state as it pushes it, so that every open console agrees. */

import { computed, effect, signal } from "@preact/signals";
import { api, paired } from "./api";
import type { Schema } from "./schema";
import { keepOpen } from "./socket";

export type Status = Schema<"Status">;
/** `path` is the part of the address that follows the page's own name. */
export type PageProps = { status: Status; path: string[] };

/** The last status heard. It stays while the connection is down. */
export const status = signal<Status | undefined>(undefined);
export const motion = signal<Schema<"Motion"> | undefined>(undefined);
/** The daemon's own tables: its prompts, LED patterns and quality flags. */
export const guide = signal<Schema<"Guide"> | undefined>(undefined);
export const connected = signal(false);
/** The daemon answers, but has no room for another viewer. */
export const noRoomForViewer = signal(false);

/** Changes with the catalog, and with each reconnection. Give it to `useResource` as an input. */
export const revision = computed(() => `${connections.value}.${status.value?.catalog_revision}`);

/** False from the start of a take until its file is closed, when much is refused. */
export const betweenTakes = computed(
  () => !["starting", "recording", "saving"].includes(status.value?.state ?? ""),
);

/** The selected project's robot. The live cameras are its own, and go by its names. */
export const liveRobot = computed(() => status.value?.target?.project.settings.robot);

const connections = signal(0);

// A browser that has lost its access keeps nothing of what it saw.
effect(() => {
  if (paired.value) return;
  status.value = motion.value = undefined;
  connected.value = false;
});

export function followDaemon(): () => void {
  let hasAskedForGuide = false;
  function askForGuide() {
    hasAskedForGuide = true;
    api.get<Schema<"Guide">>("/guide").then(
      (answer) => (guide.value = answer),
      () => (hasAskedForGuide = false),
    );
  }
  return keepOpen("/live", {
    onOpen: () => connections.value++,
    onMessage({ data }) {
      const news = JSON.parse(data);
      if (news.status) status.value = news.status;
      if (news.status && !hasAskedForGuide) askForGuide();
      if (news.motion) motion.value = news.motion;
      connected.value = true;
      noRoomForViewer.value = false;
    },
    onLost() {
      hasAskedForGuide = false; // the daemon may come back in another version
      connected.value = false;
      motion.value = undefined;
    },
    onNoRoom: (isFull) => (noRoomForViewer.value = isFull && !connected.peek()),
  });
}
