import { ChevronLeft, ChevronRight } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { t } from "../core/language";
import { Button } from "./Button";

export const PAGE_ITEMS = 20;

type Props = { total: number; offset: number; onTurn: (offset: number) => void };

/** Turns a list's pages, or jumps to a typed one. It leaves a page that no longer exists. */
export function Pager({ total, offset, onTurn }: Props) {
  const pages = Math.max(1, Math.ceil(total / PAGE_ITEMS));
  const page = offset / PAGE_ITEMS + 1;
  const turn = (to: number) => onTurn((Math.min(Math.max(to, 1), pages) - 1) * PAGE_ITEMS);
  useEffect(() => {
    if (page > pages) turn(pages);
  }, [page, pages]);

  if (pages === 1) return null;
  return (
    <div class="pager row">
      <Button
        repeats
        icon={ChevronLeft}
        label={t("Previous page")}
        disabled={page === 1}
        onClick={() => turn(page - 1)}
      />
      <input
        key={page}
        type="text"
        inputMode="numeric"
        aria-label={t("Page")}
        defaultValue={page.toString()}
        onChange={(event) => turn(Number.parseInt(event.currentTarget.value, 10) || page)}
        // Enter would otherwise submit a dialog around the list.
        onKeyDown={(event) => {
          if (event.key !== "Enter") return;
          event.preventDefault();
          event.currentTarget.blur();
        }}
      />
      <span class="muted">/ {pages}</span>
      <Button
        repeats
        icon={ChevronRight}
        label={t("Next page")}
        disabled={page >= pages}
        onClick={() => turn(page + 1)}
      />
    </div>
  );
}
