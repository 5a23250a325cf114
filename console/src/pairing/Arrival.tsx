import { useEffect } from "preact/hooks";
import { api, paired, problemOf } from "../core/api";
import { t } from "../core/language";
import { href } from "../core/router";
import { ticketProblem } from "./carryOver";

/** Uses the ticket of a link, and goes on to its page. A browser that is paired here needs none. */
export function Arrival({ ticket, path }: { ticket: string; path: string[] }) {
  useEffect(() => {
    api
      .post("/pair/ticket", { ticket })
      .then(
        () => (paired.value = true),
        (error) => (ticketProblem.value = problemOf(error)),
      )
      .then(() => location.replace(href(...path)));
  }, [ticket]);
  return <p class="empty">{t("Connecting to the backpack…")}</p>;
}
