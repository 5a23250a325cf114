import { Archive, ArchiveRestore, FileDown, LifeBuoy, Trash2 } from "lucide-preact";
import { EpisodeBadges } from "../catalog/EpisodeBadges";
import { explainFlag, flagTitle } from "../catalog/flags";
import type { Episode, Project, Task } from "../catalog/links";
import { discardReasons, episodeName } from "../catalog/names";
import { formatName } from "../catalog/trainers";
import { usedOf } from "../catalog/usage";
import { api, apiUrl } from "../core/api";
import { bytes, clock } from "../core/format";
import { locale, t } from "../core/language";
import { betweenTakes, revision } from "../core/live";
import { useResource } from "../core/resource";
import { ArchiveDialog } from "../transfers/ArchiveDialog";
import { hasRawCopy, startJob } from "../transfers/jobs";
import { Notice } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { Facts } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { Explained } from "../ui/Explained";
import type { Dialogs } from "../ui/useDialog";

type Props = {
  project: Project;
  task: Task;
  episode: Episode;
  dialogs: Pick<Dialogs, "open" | "close">;
  /** It was deleted, or is being archived. */
  onGone: () => void;
};

/** All that is known of an episode, and what its state allows. */
export function EpisodeDialog(props: Props) {
  const { episode: opened, dialogs } = props;
  const latest = useResource(() => api.get<Episode>(`/episodes/${opened.id}`), [revision.value]);
  const episode = latest.value ?? opened;
  const { copies, discard } = episode;
  const facts: [string, string | number | null | undefined][] = [
    [t("Duration and size"), `${clock(episode.duration_s)} · ${bytes(episode.size_bytes)}`],
    [
      t("Used in an export"),
      episode.used_s === null ? null : usedOf(episode.used_s, episode.duration_s),
    ],
    [t("Recorded"), new Date(episode.started_at).toLocaleString(locale())],
    [t("Operator"), episode.operator],
    [t("Instruction"), episode.instruction],
    [t("Review note"), episode.note],
    [t("Score"), episode.score],
    [t("Interrupted"), discard && discardReasons()[discard.reason]],
    [
      t("Verified copies"),
      copies.map((copy) => `${copy.destination} (${formatName(copy.format)})`).join(", "),
    ],
  ];
  return (
    <Dialog title={episodeName(episode.number)} onClose={dialogs.close}>
      <EpisodeBadges episode={episode} />
      <Actions {...props} episode={episode} />
      {!episode.local && !hasRawCopy(episode) && (
        <small>{t("Its raw file was never uploaded, so it cannot be restored.")}</small>
      )}
      <Facts rows={facts.filter(([, value]) => (value ?? "") !== "")} />
      {episode.flags.map((flag) => (
        <Notice key={flag} tone="warn">
          <p>
            {flagTitle(flag)}
            <br />
            <small>
              <Explained {...explainFlag(flag)} />
            </small>
          </p>
        </Notice>
      ))}
    </Dialog>
  );
}

function Actions({ project, task, episode, dialogs: { open, close }, onGone }: Props) {
  const path = `/episodes/${episode.id}`;
  const ask = (title: string, text: string, action: Parameters<typeof Dialog>[0]["action"]) =>
    open(
      <Dialog title={title} action={action} onClose={close}>
        <p>
          <b>{episodeName(episode.number)}</b> · {clock(episode.duration_s)} ·{" "}
          {bytes(episode.size_bytes)}
        </p>
        <p class="muted">{text}</p>
      </Dialog>,
    );
  const rescue = { label: t("Rescue"), run: () => api.post(`${path}/rescue`) };
  const remove = { label: t("Delete"), run: () => api.delete(path).then(onGone), danger: true };
  const archive = (
    <ArchiveDialog
      scope={{ project, task, episodes: [episode] }}
      onStarted={onGone}
      onClose={close}
    />
  );
  return (
    <div class="row episode-actions">
      {episode.local && (
        <LinkButton icon={FileDown} href={apiUrl(`${path}/file`)} download>
          {t("Raw file")}
        </LinkButton>
      )}
      {episode.state === "discarded" && (
        <Button
          icon={LifeBuoy}
          onClick={() =>
            ask(
              t("Rescue episode"),
              t(
                "It becomes ready, counts, and is exported, with the flag “Rescued”. Play it first: the take may have ended before the task did.",
              ),
              rescue,
            )
          }
        >
          {t("Rescue")}
        </Button>
      )}
      {episode.local && episode.state !== "discarded" && (
        <Button icon={Archive} onClick={() => open(archive)}>
          {t("Archive")}
        </Button>
      )}
      {!episode.local && (
        <Button
          icon={ArchiveRestore}
          disabled={!hasRawCopy(episode)}
          onClick={() => startJob(`${path}/restore`).then(close)}
        >
          {t("Restore")}
        </Button>
      )}
      <Button
        icon={Trash2}
        disabled={!betweenTakes.value}
        onClick={() =>
          ask(
            t("Delete episode"),
            t(
              "It goes to the trash, and leaves every count and export at once. It can be put back for 7 days, or less if the disk fills.",
            ),
            remove,
          )
        }
      >
        {t("Delete")}
      </Button>
    </div>
  );
}
