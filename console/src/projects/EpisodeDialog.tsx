import { Archive, ArchiveRestore, FileDown, LifeBuoy, Trash2 } from "lucide-preact";
import { EpisodeBadges, flagTitle } from "../catalog/EpisodeBadges";
import { DISCARD_REASONS, PHRASES } from "../catalog/episodeWords";
import { usedOf } from "../catalog/usage";
import { t as forms } from "../catalog/words";
import { api, apiUrl } from "../core/api";
import { bytes, clock } from "../core/format";
import { language } from "../core/language";
import { betweenTakes } from "../core/live";
import { Explained } from "../problems/Explained";
import { explainFlag } from "../problems/explain";
import { ArchiveDialog } from "../transfers/ArchiveDialog";
import { hasRawCopy, startJob } from "../transfers/jobs";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Facts } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import type { Dialogs } from "../ui/useDialog";
import type { Episode, Project, Task } from "./places";
import { t } from "./words";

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
  const { episode, dialogs } = props;
  const { copies, discard } = episode;
  const facts: [string, string | number | null | undefined][] = [
    [t.size, `${clock(episode.duration_s)} · ${bytes(episode.size_bytes)}`],
    [t.used, episode.used_s === null ? null : usedOf(episode.used_s, episode.duration_s)],
    [t.recorded, new Date(episode.started_at).toLocaleString(language.value)],
    [t.operator, episode.operator],
    [forms.instruction, episode.instruction],
    [t.note, episode.note],
    [t.score, episode.score],
    [t.interrupted, discard && DISCARD_REASONS[discard.reason]],
    [t.copies, copies.map((copy) => `${copy.destination} (${copy.format})`).join(", ")],
  ];
  return (
    <Dialog title={PHRASES.episode(episode.number)} onClose={dialogs.close}>
      <EpisodeBadges episode={episode} />
      <Actions {...props} />
      {!episode.local && !hasRawCopy(episode) && <small>{t.cannotRestore}</small>}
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
          <b>{PHRASES.episode(episode.number)}</b> · {clock(episode.duration_s)} ·{" "}
          {bytes(episode.size_bytes)}
        </p>
        <p class="muted">{text}</p>
      </Dialog>,
    );
  const rescue = { label: t.rescue, run: () => api.post(`${path}/rescue`) };
  const remove = { label: t.delete, run: () => api.delete(path).then(onGone), danger: true };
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
        <a class="button" href={apiUrl(`${path}/file`)} download>
          <FileDown size={18} aria-hidden />
          {t.rawFile}
        </a>
      )}
      {episode.state === "discarded" && (
        <Button icon={LifeBuoy} onClick={() => ask(t.rescueEpisode, t.rescues, rescue)}>
          {t.rescue}
        </Button>
      )}
      {episode.local && episode.state !== "discarded" && (
        <Button icon={Archive} onClick={() => open(archive)}>
          {t.archive}
        </Button>
      )}
      {!episode.local && (
        <Button
          icon={ArchiveRestore}
          disabled={!hasRawCopy(episode)}
          onClick={() => startJob(`${path}/restore`).then(close)}
        >
          {t.restore}
        </Button>
      )}
      <Button
        icon={Trash2}
        disabled={!betweenTakes.value}
        onClick={() => ask(t.deleteEpisode, t.deletesEpisode, remove)}
      >
        {t.delete}
      </Button>
    </div>
  );
}
