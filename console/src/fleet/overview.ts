import { api, listAll } from "../core/api";
import { useResource } from "../core/resource";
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
  return useResource(
    () => load(since),
    [since],
    () => REFRESH_MS,
  );
}
