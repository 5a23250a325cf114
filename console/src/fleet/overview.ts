import { useEffect, useState } from "preact/hooks";
import { api, listAll } from "../core/api";
import type { Schema } from "../core/schema";

const REFRESH_MS = 3000;

export type Backpack = Schema<"KnownBackpack">;
export type Campaign = Schema<"Campaign">;

async function load(since: string | undefined) {
  const [broker, backpacks, campaigns, totals] = await Promise.all([
    api.get<Schema<"BrokerStatus">>("/broker"),
    listAll<Backpack>("/backpacks"),
    listAll<Campaign>("/campaigns"),
    api.get<Schema<"Totals">>("/totals", { since }),
  ]);
  return { broker, backpacks, campaigns, totals };
}

export type Overview = Awaited<ReturnType<typeof load>>;

/** Everything on the page, kept fresh. The last answer stays while the ledger is away. */
export function useOverview(since: string | undefined) {
  const [state, setState] = useState<{ overview?: Overview; failed?: boolean }>({});
  const [reloads, setReloads] = useState(0);
  const refresh = () => setReloads((count) => count + 1);
  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    function settle(news: typeof state) {
      if (!wanted) return;
      setState((last) => ({ ...last, ...news }));
      timer = window.setTimeout(refresh, REFRESH_MS);
    }
    load(since).then(
      (overview) => settle({ overview, failed: false }),
      () => settle({ failed: true }),
    );
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [since, reloads]);
  return { ...state, refresh };
}
