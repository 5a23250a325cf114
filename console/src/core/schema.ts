import type { components } from "../../generated/openapi";

/** One of the daemon's models, by its Python name. `npm run types` brings them up to date. */
export type Schema<Name extends keyof components["schemas"]> = components["schemas"][Name];
