/** A change may cut this browser off, so all that it needs for coming back is fetched before. */

import { signal } from "@preact/signals";
import { api } from "../core/api";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { stored } from "../core/stored";
import { carryOver } from "../pairing/carryOver";
import { toast } from "../ui/toasts";

export type State = Schema<"NetworkState">;
export type Change = Schema<"NetworkChange">;

/** Where the backpack will be after a change: on which Wi-Fi, and under which names. */
export type Whereabouts = { ssid?: string; hosts: (string | null | undefined)[] };
type Asked = { id: string; atMs: number; ssid?: string; links: [host: string, href: string][] };

const ANSWER_MS = 10_000; // a request on a link that has gone would otherwise hang for minutes
const FORGOTTEN_MS = 20 * 60_000; // its person has long since gone on at another address

/** The change that this browser asked for, until it has learnt how that ended. */
export const asked = stored<Asked | null>("networkChange", null);

/** How it ended, unless it was kept. It is `unknown` after a restart, or another change. */
export const ended = signal<Change | "unknown" | null>(null);

export const loadState = () => api.get<State>("/network", {}, AbortSignal.timeout(ANSWER_MS));

export const isUnderWay = (change?: Change | null) =>
  change?.state === "trying" || change?.state === "waiting";

/** Whether this browser's reaching the backpack shows that the change has shut nobody out. */
const provesIt = ({ change, arrived_by }: State, askedId?: string) =>
  change?.state === "waiting" && (change.id === askedId || change.link === arrived_by);

/** The latest change, which it confirms if it may. */
export async function follow(): Promise<Change | null> {
  const mine = asked.peek();
  const state = await loadState();
  const confirms = provesIt(state, mine?.id);
  const change = confirms
    ? await api.post<Change>(`/network/changes/${state.change?.id}/confirm`)
    : (state.change ?? null);
  const isOurs = confirms || change?.id === mine?.id;
  if (!(confirms || mine) || (isOurs && isUnderWay(change)) || asked.peek() !== mine) return change;
  asked.value = null;
  if (mine && !confirms && Date.now() - mine.atMs > FORGOTTEN_MS) return change;
  if (isOurs && change?.state === "kept") toast(t("The network change is kept."));
  else ended.value = isOurs && change ? change : "unknown";
  return change;
}

export async function askFor(send: () => Promise<Change>, { ssid, hosts }: Whereabouts) {
  const linkTo = await carryOver();
  const { id } = await send();
  const others = hosts.filter((host): host is string => !!host && host !== location.hostname);
  ended.value = null;
  asked.value = {
    id,
    atMs: Date.now(),
    ssid,
    links: others.map((host) => [host, linkTo(host, "system", "network")]),
  };
}
