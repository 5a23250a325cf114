/** A cookie counts for one address only, so a ticket takes this browser's pairing to another. */

import { signal } from "@preact/signals";
import { ApiError, api, type Problem } from "../core/api";
import { href } from "../core/router";
import type { Schema } from "../core/schema";

/** Begins the first segment of an address. A fragment is never sent, so no log holds it. */
export const TICKET = "ticket=";

/** Why the ticket that this page was opened with did not work. */
export const ticketProblem = signal<Problem | undefined>(undefined);

/**
 * Call it while the backpack still answers here. What it returns makes links to a page at another
 * host, of which one can be followed, within 10 minutes.
 */
export async function carryOver(): Promise<(host: string, ...path: string[]) => string> {
  const ticket = await api.post<Schema<"Ticket">>("/tickets").then(
    ({ ticket }) => [TICKET + ticket],
    (error) => {
      if (error instanceof ApiError && error.code === "not_a_browser") return []; // pairing is off
      throw error;
    },
  );
  const port = location.port && `:${location.port}`;
  return (host, ...path) => `${location.protocol}//${host}${port}/${href(...ticket, ...path)}`;
}
