import { useEffect, useState } from "preact/hooks";
import { type Problem, problemOf } from "./api";

export type Resource<T> = { value?: T; error?: Problem; reload: () => void };

/**
 * The answer of `load`, asked again whenever one of `inputs` changes. The last answer stays until
 * the next arrives, so nothing flickers, and an answer that has been overtaken is dropped. It also
 * outlasts a failure, with the dialogs and typed text that rest on it, unless the thing is gone.
 * With `pauseMs`, it is also asked again that long after each answer or failure.
 */
export function useResource<T>(
  load: (overtaken: AbortSignal) => Promise<T>,
  inputs: unknown[],
  pauseMs?: (value?: T) => number,
): Resource<T> {
  const [result, setResult] = useState<Omit<Resource<T>, "reload">>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    const asking = new AbortController();
    const fail = (error: Problem) =>
      setResult(({ value }) => (error.code.endsWith("not_found") ? { error } : { value, error }));
    load(asking.signal).then(
      (value) => asking.signal.aborted || setResult({ value }),
      (error) => asking.signal.aborted || fail(problemOf(error)),
    );
    return () => asking.abort();
  }, [...inputs, reloads]);
  const reload = () => setReloads((count) => count + 1);
  useEffect(() => {
    if (!pauseMs || !("value" in result || "error" in result)) return;
    const timer = setTimeout(reload, pauseMs(result.value));
    return () => clearTimeout(timer);
  }, [result]);
  return { ...result, reload };
}
