import { Ellipsis, Play } from "lucide-preact";
import { EpisodeBadges } from "../catalog/EpisodeBadges";
import { EPISODE_STATES, FLAG_NAMES, PHRASES, VERDICTS } from "../catalog/episodeWords";
import { api, type Page } from "../core/api";
import { bytes, clock, dayAndTime } from "../core/format";
import { language } from "../core/language";
import { revision } from "../core/live";
import { useResource } from "../core/resource";
import { Button } from "../ui/Button";
import { optionsOf, SelectField } from "../ui/fields";
import { Loaded } from "../ui/Loaded";
import { PAGE_ITEMS, Pager } from "../ui/Pager";
import { Tick } from "../ui/Tick";
import {
  changeListing,
  type Episode,
  episodeHref,
  filterOf,
  type Listing,
  listingOf,
  type Task,
} from "./places";
import { t } from "./words";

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
    <section class="card" aria-label={t.episodes}>
      <Filters task={task} />
      <Loaded resource={page}>
        {({ items, total }) => (
          <div>
            <Tick label={t.selectPage} {...tick(items.filter(isUsable))}>
              <span class="muted">{PHRASES.episodes(total)}</span>
            </Tick>
            <ul class="episodes">
              {items.map((episode) => (
                <li key={episode.id} aria-label={PHRASES.episode(episode.number)}>
                  <Tick label={t.select} {...tick([episode].filter(isUsable))} />
                  <Summary task={task} episode={episode} />
                  <Button
                    kind="quiet"
                    icon={Ellipsis}
                    label={t.details}
                    onClick={() => onDetails(episode)}
                  />
                </li>
              ))}
            </ul>
            {!total && (
              <p class="empty">
                {task.episodes + task.counts.discarded ? t.noMatch : t.noEpisodes}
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
  const started = dayAndTime(episode.started_at, language.value);
  return (
    <a href={episode.local ? episodeHref(task, episode.id) : undefined}>
      <b>
        <Play size={15} aria-hidden />
        {PHRASES.episode(episode.number)}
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
  const any: [string, string] = ["", t.any];
  const bind = (key: Exclude<keyof Listing, "offset">) => ({
    label: t[key],
    value: listingOf(task)[key],
    onChange: (value: string) => changeListing(task, { [key]: value }),
  });
  const qualities = { clean: t.clean, suspect: t.anyFlag, ...FLAG_NAMES };
  return (
    <div class="filters">
      <SelectField {...bind("state")} options={[any, ...optionsOf(EPISODE_STATES)]} />
      <SelectField {...bind("quality")} options={[any, ...optionsOf(qualities)]} />
      <SelectField {...bind("verdict")} options={[any, ...optionsOf(VERDICTS)]} />
      <SelectField {...bind("order")} options={optionsOf({ newest: t.newest, oldest: t.oldest })} />
    </div>
  );
}
