import { Trash2, Undo2 } from "lucide-preact";
import { projectsHref } from "../catalog/links";
import { episodeCount, episodeName } from "../catalog/names";
import { api } from "../core/api";
import { bytes, dayAndTime } from "../core/format";
import { locale, t } from "../core/language";
import { betweenTakes } from "../core/live";
import type { Schema } from "../core/schema";
import { Badge, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Heading } from "../ui/Heading";
import { Loaded } from "../ui/Loaded";
import { toast } from "../ui/toasts";
import { type Dialogs, useDialog } from "../ui/useDialog";
import { usePage } from "./usePage";
import "./trash.css";

const kindNames = (): Record<Schema<"TrashKind">, string> => ({
  episode: t("Episode"),
  task: t("Task"),
  project: t("Project"),
});

type Item = Schema<"TrashItem">;

const HOURS_SHOWN = 48;

function nameOf({ kind, number, task_name, project_name }: Item): string {
  return number === null
    ? `${kindNames()[kind]} ${task_name ?? project_name}`
    : episodeName(number);
}

/** Where it was, and what it holds. */
function factsOf({ kind, project_name, task_name, episodes, size_bytes }: Item): string {
  const count = episodeCount(episodes);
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
      <Heading trail={[[t("Projects"), projectsHref]]} title={t("Trash")} />
      <p class="muted">
        {t(
          "What was deleted stays here for 7 days of the backpack's running time. If the disk fills, the oldest goes sooner.",
        )}
      </p>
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
            <p class="empty">{t("The trash is empty.")}</p>
          )
        }
      </Loaded>
      {pager}
      {!betweenTakes.value && (
        <Notice tone="warn">{t("The trash can be changed once this take is saved.")}</Notice>
      )}
      {dialogs.shown}
    </div>
  );
}

function Row({ item, dialogs: { open, close } }: { item: Item; dialogs: Dialogs }) {
  const [path, name] = [`/trash/${item.id}`, nameOf(item)];
  const hours = Math.floor(item.expires_in_s / 3600);
  const putBack = () =>
    api.post(`${path}/restore`).then(() => toast(t("{name} is back.", { name })));
  const erase = { label: t("Erase for good"), run: () => api.delete(path), danger: true };
  const askToErase = () =>
    open(
      <Dialog title={t("Erase for good")} action={erase} onClose={close}>
        <p>
          <b>{name}</b> · {factsOf(item)}
        </p>
        <p class="muted">
          {t(
            "Its files are erased from this device. This cannot be undone. Uploaded raw files stay where they are.",
          )}
        </p>
      </Dialog>,
    );
  const shared = { about: item.id, disabled: !betweenTakes.value };
  return (
    <li aria-label={name}>
      <p>
        <b>{name}</b>
        <small>
          {factsOf(item)} · {t("deleted {time}", { time: dayAndTime(item.deleted_at, locale()) })}
        </small>
      </p>
      <span class="badges">
        {item.replaced_by !== null && (
          <Badge tone="info">
            {t("Replaced by episode {number}", { number: item.replaced_by })}
          </Badge>
        )}
        {hours < HOURS_SHOWN ? (
          <Badge tone="warn">{hours ? t("{hours} h left", { hours }) : t("Under 1 h left")}</Badge>
        ) : (
          <Badge>{t("{days} days left", { days: Math.round(hours / 24) })}</Badge>
        )}
      </span>
      <Button {...shared} icon={Undo2} onClick={putBack}>
        {t("Put back")}
      </Button>
      <Button
        {...shared}
        kind="quiet"
        icon={Trash2}
        label={t("Erase for good")}
        onClick={askToErase}
      />
    </li>
  );
}
