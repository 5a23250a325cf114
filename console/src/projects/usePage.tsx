import { useState } from "preact/hooks";
import { api, type Page } from "../core/api";
import { revision } from "../core/live";
import { useResource } from "../core/resource";
import { PAGE_ITEMS, Pager } from "../ui/Pager";

/** One page of a list in the catalog, and the control that turns it. */
export function usePage<T>(path: string) {
  const [offset, setOffset] = useState(0);
  const page = useResource(
    () => api.get<Page<T>>(path, { limit: PAGE_ITEMS, offset }),
    [revision.value, offset],
  );
  const pager = page.value && <Pager total={page.value.total} offset={offset} onTurn={setOffset} />;
  return { page, pager };
}
