import { Ellipsis, Play } from "lucide-preact";
import { EpisodeBadges } from "../catalog/EpisodeBadges";
import { flagNames } from "../catalog/flags";
import {
  changeListing,
  type Episode,
  episodeHref,
  filterOf,
  type Listing,
  listingOf,
  type Task,
} from "../catalog/links";
import { episodeCount, episodeName, episodeStates, verdictNames } from "../catalog/names";
import { api, type Page } from "../core/api";
import { bytes, clock, dayAndTime } from "../core/format";
import { locale, t } from "../core/language";
import { revision } from "../core/live";
import { useResource } from "../core/resource";
import { Button } from "../ui/Button";
import { Checkbox } from "../ui/Checkbox";
import { optionsOf, SelectField } from "../ui/fields";
import { Loaded } from "../ui/Loaded";
import { PAGE_ITEMS, Pager } from "../ui/Pager";

type Props = {
  task: Task;
  /** It outlasts a turn of the page and a change of filter. */
  chosen: Episode[];
  onChoose: (episodes: Episode[]) => void;
  onDetails: (episode: Episode) => void;
};

const isUsable = ({ state }: Episode) => state === "ready" || state === "uploaded";

/** A task's episodes. The daemon filters and pages them, so only one page is ever here. */
export function Episodes({ task, chosen, onChoose, onDetails }: Props) {
  const listing = listingOf(task);
  const { offset } = listing;
  const query = {
    ...filterOf(listing),
    newest_first: listing.order === "newest",
    offset,
    limit: PAGE_ITEMS,
  };
  const page = useResource(
    () => api.get<Page<Episode>>(`/tasks/${task.id}/episodes`, query),
    [revision.value, listing],
  );

  function tick(episodes: Episode[]) {
    const others = chosen.filter(({ id }) => !episodes.some((episode) => episode.id === id));
    return {
      disabled: !episodes.length,
      value: episodes.length > 0 && chosen.length - others.length === episodes.length,
      onChange: (on: boolean) => onChoose(on ? [...others, ...episodes] : others),
    };
  }

  return (
    <section class="card" aria-label={t.inContext("heading of a list", "Episodes")}>
      <Filters task={task} />
      <Loaded resource={page}>
        {({ items, total }) => (
          <div>
            <Checkbox label={t("Select this page")} {...tick(items.filter(isUsable))}>
              <span class="muted">{episodeCount(total)}</span>
            </Checkbox>
            <ul class="episodes">
              {items.map((episode) => (
                <li key={episode.id} aria-label={episodeName(episode.number)}>
                  <Checkbox label={t("Select")} {...tick([episode].filter(isUsable))} />
                  <Summary task={task} episode={episode} />
                  <Button
                    kind="quiet"
                    icon={Ellipsis}
                    label={t("Details and actions")}
                    onClick={() => onDetails(episode)}
                  />
                </li>
              ))}
            </ul>
            {!total && (
              <p class="empty">
                {task.episodes + task.counts.discarded
                  ? t("No episode matches these filters.")
                  : t("Nothing has been recorded for this task yet.")}
              </p>
            )}
            <Pager
              total={total}
              offset={offset}
              onTurn={(to) => changeListing(task, { offset: to })}
            />
          </div>
        )}
      </Loaded>
    </section>
  );
}

function Summary({ task, episode }: { task: Task; episode: Episode }) {
  const started = dayAndTime(episode.started_at, locale());
  return (
    <a href={episode.local ? episodeHref(task, episode.id) : undefined}>
      <b>
        <Play size={15} aria-hidden />
        {episodeName(episode.number)}
      </b>
      <span>
        {clock(episode.duration_s)} · {bytes(episode.size_bytes)}
      </span>
      <EpisodeBadges episode={episode} />
      <small class="clipped">{[episode.operator, started].filter(Boolean).join(" · ")}</small>
    </a>
  );
}

function Filters({ task }: { task: Task }) {
  const any: [string, string] = ["", t("All")];
  const bind = (key: Exclude<keyof Listing, "offset">, label: string) => ({
    label,
    value: listingOf(task)[key],
    onChange: (value: string) => changeListing(task, { [key]: value }),
  });
  const qualities = { clean: t("No flag"), suspect: t("Any flag"), ...flagNames() };
  return (
    <div class="filters">
      <SelectField {...bind("state", t("State"))} options={[any, ...optionsOf(episodeStates())]} />
      <SelectField {...bind("quality", t("Flags"))} options={[any, ...optionsOf(qualities)]} />
      <SelectField
        {...bind("verdict", t("Review"))}
        options={[any, ...optionsOf(verdictNames())]}
      />
      <SelectField
        {...bind("order", t("Order"))}
        options={optionsOf({ newest: t("Newest first"), oldest: t("Oldest first") })}
      />
    </div>
  );
}
