import { Trash2, Undo2 } from "lucide-preact";
import { PHRASES } from "../catalog/episodeWords";
import { api } from "../core/api";
import { bytes, dayAndTime } from "../core/format";
import { language } from "../core/language";
import { betweenTakes } from "../core/live";
import type { Schema } from "../core/schema";
import { Heading } from "../projects/Heading";
import { projectsHref } from "../projects/places";
import { usePage } from "../projects/usePage";
import { t as projects } from "../projects/words";
import { Badge, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { toast } from "../ui/toasts";
import { type Dialogs, useDialog } from "../ui/useDialog";
import { KINDS, t } from "./words";
import "./trash.css";

type Item = Schema<"TrashItem">;

const HOURS_SHOWN = 48;

function nameOf({ kind, number, task_name, project_name }: Item): string {
  return number === null ? `${KINDS[kind]} ${task_name ?? project_name}` : PHRASES.episode(number);
}

/** Where it was, and what it holds. */
function factsOf({ kind, project_name, task_name, episodes, size_bytes }: Item): string {
  const count = PHRASES.episodes(episodes);
  const facts = {
    episode: [`${project_name} › ${task_name}`],
    task: [project_name, count],
    project: [count],
  };
  return [...facts[kind], bytes(size_bytes)].join(" · ");
}

export function Trash() {
  const { page, pager } = usePage<Item>("/trash");
  const dialogs = useDialog();
  return (
    <div class="page stack">
      <Heading trail={[[projects.projects, projectsHref]]} title={projects.trash} />
      <p class="muted">{t.about}</p>
      <Loaded resource={page}>
        {({ items }) =>
          items.length ? (
            <ul class="card trash">
              {items.map((item, place) => (
                // By its place, so that a row that moves up under the finger is a change of subject.
                <Row key={place} item={item} dialogs={dialogs} />
              ))}
            </ul>
          ) : (
            <p class="empty">{t.empty}</p>
          )
        }
      </Loaded>
      {pager}
      {!betweenTakes.value && <Notice tone="warn">{t.notDuringTake}</Notice>}
      {dialogs.shown}
    </div>
  );
}

function Row({ item, dialogs: { open, close } }: { item: Item; dialogs: Dialogs }) {
  const [path, name] = [`/trash/${item.id}`, nameOf(item)];
  const hours = Math.floor(item.expires_in_s / 3600);
  const putBack = () => api.post(`${path}/restore`).then(() => toast(t.isBack(name)));
  const erase = { label: t.erase, run: () => api.delete(path), danger: true };
  const askToErase = () =>
    open(
      <Dialog title={t.erase} action={erase} onClose={close}>
        <p>
          <b>{name}</b> · {factsOf(item)}
        </p>
        <p class="muted">{t.erases}</p>
      </Dialog>,
    );
  const shared = { about: item.id, disabled: !betweenTakes.value };
  return (
    <li aria-label={name}>
      <p>
        <b>{name}</b>
        <small>
          {factsOf(item)} · {t.deletedAt(dayAndTime(item.deleted_at, language.value))}
        </small>
      </p>
      <span class="badges">
        {item.replaced_by !== null && <Badge tone="info">{t.replacedBy(item.replaced_by)}</Badge>}
        {hours < HOURS_SHOWN ? (
          <Badge tone="warn">{t.hoursLeft(hours)}</Badge>
        ) : (
          <Badge>{t.daysLeft(Math.round(hours / 24))}</Badge>
        )}
      </span>
      <Button {...shared} icon={Undo2} onClick={putBack}>
        {t.putBack}
      </Button>
      <Button {...shared} kind="quiet" icon={Trash2} label={t.erase} onClick={askToErase} />
    </li>
  );
}
