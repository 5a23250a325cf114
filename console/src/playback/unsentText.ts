/**
 * What a person types about an episode is never dropped. This browser keeps it, under the
 * episode's id, from the keystroke until the backpack has it: across pages, reloads and lost Wi-Fi.
 */

import { effect } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { ApiError, api } from "../core/api";
import { connected } from "../core/live";
import { stored } from "../core/stored";
import { toastError } from "../ui/toasts";

const PAUSE_MS = 700;
const RETRY_MS = 3000;
const PASSING = ["too_many_requests", "request_timeout"];
// Longer than the trash keeps an episode, which may yet come back for its note.
const REFUSED_KEPT_MS = 8 * 24 * 3600 * 1000;

/** The note, or the name of the subtask with this index. */
type Field = "note" | number;
type Entry = { episodeId: string; field: Field; text: string; refusedAtMs?: number };

const unsent = stored<Record<string, Entry>>("unsent", {});

let requests = Promise.resolve();
let timer: number | undefined;

const keyOf = (episodeId: string, field: Field) => `${episodeId}/${field}`;

function keep(key: string, entry: Entry | undefined) {
  const { [key]: _, ...others } = unsent.peek();
  unsent.value = entry ? { ...others, [key]: entry } : others;
}

function sendAfter(delayMs: number) {
  clearTimeout(timer);
  timer = setTimeout(sendTyped, delayMs);
}

async function send(key: string) {
  const entry = unsent.peek()[key];
  if (!entry) return;
  const { episodeId, field, text, refusedAtMs } = entry;
  const path = `/episodes/${episodeId}`;
  let left: Entry | undefined;
  try {
    if (field === "note") await api.patch(path, { note: text });
    else await api.put(`${path}/subtasks/${field}`, { name: text });
  } catch (error) {
    if (!(error instanceof ApiError) || PASSING.includes(error.code)) return sendAfter(RETRY_MS);
    if (!refusedAtMs) toastError(error);
    const sinceMs = refusedAtMs ?? Date.now();
    if (Date.now() - sinceMs < REFUSED_KEPT_MS) left = { ...entry, refusedAtMs: sinceMs };
  }
  if (unsent.peek()[key]?.text === text) keep(key, left);
}

/** One request at a time, so that an older text never overtakes a newer one. */
export function sendTyped(): Promise<void> {
  clearTimeout(timer);
  for (const key in unsent.peek()) requests = requests.then(() => send(key));
  return requests;
}

/** Sends what is left over whenever the backpack is found, and before the page is hidden. */
export function keepSendingTyped(): () => void {
  document.addEventListener("visibilitychange", sendTyped);
  const stop = effect(() => {
    if (connected.value) sendTyped();
  });
  return () => {
    document.removeEventListener("visibilitychange", sendTyped);
    stop();
  };
}

/** The text to show in a field, of which the backpack has `saved`, and the field's handlers. */
export function useTyped(episodeId: string, field: Field, saved: string) {
  const key = keyOf(episodeId, field);
  const waiting = unsent.value[key];
  const [typing, setTyping] = useState(false);
  // It shows until the backpack's text has changed, which comes later than the request.
  const [typed, setTyped] = useState(waiting && { text: waiting.text, over: saved });
  const shown = typing || waiting || typed?.over === saved ? typed : undefined;
  useEffect(() => {
    if (!shown) setTyped((last) => (last === typed ? undefined : last));
  }, [shown]);

  function onChange(text: string) {
    keep(key, { episodeId, field, text });
    setTyping(true);
    setTyped({ text, over: saved });
    sendAfter(PAUSE_MS);
  }

  function onBlur() {
    setTyping(false);
    sendTyped();
  }

  return { value: shown?.text ?? saved, waiting: waiting !== undefined, onChange, onBlur };
}
