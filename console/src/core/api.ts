import { signal } from "@preact/signals";
import { t } from "./language";

export const API = "/api/v1";

const MAX_PAGE_ITEMS = 500;
const MAX_KEPT_ALIVE_BYTES = 32_000; // a browser refuses to keep more than 64 KiB alive in all

export type Page<T> = { items: T[]; total: number };
export type Problem = { code: string; message: string; fields?: { message: string }[] };
type Query = Record<string, string | number | boolean | null | undefined>;

/** False from the moment the daemon asks this browser to pair. */
export const paired = signal(true);

/** `problem` is the daemon's whole answer, with its translations. */
export class ApiError extends Error {
  readonly code: string;

  constructor(readonly problem: Problem) {
    super(problem.message);
    this.code = problem.code;
  }
}

/** The address of a route, for a link, a video or a request. Blank parameters are left out. */
export function apiUrl(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  return API + path + (given.length ? `?${search}` : "");
}

/** It accepts any language, so a failure comes in each, and follows a change of language. */
async function request<T>(
  method: string,
  url: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<T> {
  const json = JSON.stringify(body);
  const isEdit = method === "PATCH" || method === "PUT"; // which arrives though the page closes
  const response = await fetch(url, {
    method,
    signal,
    keepalive: isEdit && new Blob([json]).size <= MAX_KEPT_ALIVE_BYTES,
    headers: { "Content-Type": "application/json", "Accept-Language": "*" },
    body: json,
  }).catch(() => {
    throw new Error(
      t("The backpack does not answer. Check that it is on, and this device's Wi-Fi."),
    );
  });
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const answer = isJson ? await response.json() : await response.blob();
  if (response.ok) return answer;
  if (response.status === 401) paired.value = false;
  throw new ApiError(answer?.code ? answer : { code: "http", message: response.statusText });
}

export const api = {
  /** An answer that is not JSON comes as a Blob. */
  get: <T>(path: string, query?: Query, signal?: AbortSignal) =>
    request<T>("GET", apiUrl(path, query), undefined, signal),
  post: <T = void>(path: string, body: unknown = {}) => request<T>("POST", apiUrl(path), body),
  put: <T = void>(path: string, body: unknown) => request<T>("PUT", apiUrl(path), body),
  patch: <T = void>(path: string, body: unknown) => request<T>("PATCH", apiUrl(path), body),
  delete: <T = void>(path: string, query?: Query) => request<T>("DELETE", apiUrl(path, query)),
};

/** Every item of a list that is short enough to choose from. */
export async function listAll<T>(path: string): Promise<T[]> {
  const all: T[] = [];
  for (;;) {
    const page = await api.get<Page<T>>(path, { limit: MAX_PAGE_ITEMS, offset: all.length });
    all.push(...page.items);
    if (page.items.length < MAX_PAGE_ITEMS) return all;
  }
}

/** Only the fields that a form changed, so that it puts nothing stale over another tablet's edit. */
export function changesTo<T extends object>(shown: T, typed: Partial<T>): Partial<T> {
  const changed = Object.entries(typed).filter(([key, value]) => value !== shown[key as keyof T]);
  return Object.fromEntries(changed) as Partial<T>;
}

/** What the console throws itself is already in the interface language, and has no code. */
export function problemOf(error: unknown): Problem {
  if (error instanceof ApiError) return error.problem;
  return { code: "", message: error instanceof Error ? error.message : String(error) };
}
