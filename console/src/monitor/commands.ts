import { ApiError, api } from "../core/api";
import { betweenTakes, type Status, status } from "../core/live";

// With these failing there is no point in pressing. The other gates answer with a dialog.
const BLOCKING_GATES = ["headset", "trackers"];

export function blockers({ gates, target }: Status): Status["gates"] {
  return gates.filter(
    ({ id, ok }) => !ok && (BLOCKING_GATES.includes(id) || (id === "task" && !target)),
  );
}

/** A refusal is not thrown, as it reaches every console as a dialog. */
export async function begin(command: "start" | "redo"): Promise<void> {
  try {
    await api.post(`/recording/${command}`);
  } catch (error) {
    const shown = [...(status.peek()?.gates ?? []).map(({ id }) => id), "no_episode", "abandoned"];
    if (!(error instanceof ApiError && shown.includes(error.code))) throw error;
  }
}

/** Names the take in sight, so that a press delayed by the network cannot end the next one. */
export function duringTake(command: "stop" | "cancel" | "mark"): Promise<void> {
  return api.post(`/recording/${command}`, { episode_id: status.peek()?.recording?.episode_id });
}

export async function startOrStop(): Promise<void> {
  if (status.peek()?.state === "recording") await duringTake("stop");
  else if (betweenTakes.peek()) await begin("start");
}
