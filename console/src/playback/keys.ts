import { connected } from "../core/live";
import { type KeyAction, useChords } from "../ui/keys";

const TYPING = "input[type=text], textarea, select, dialog";

/** Playback's keys, by chord. Only the arrows repeat while they are held. */
export function useKeys(actions: Record<string, KeyAction>): void {
  useChords((chord) => {
    const action = connected.peek() ? actions[chord] : undefined;
    return action && ((event) => (!event.repeat || chord.includes("Arrow")) && action(event));
  }, TYPING);
}
