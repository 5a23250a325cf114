import { useState } from "preact/hooks";
import { PHRASES } from "../catalog/episodeWords";
import { bytes } from "../core/format";
import type { Schema } from "../core/schema";
import { Notice } from "../ui/Badge";
import { Dialog } from "../ui/Dialog";
import { Tick } from "../ui/Tick";
import { hasRawCopy, startJob } from "./jobs";
import { JOB_KINDS, t } from "./words";

type Props = {
  /** Without episodes, all the task's uploaded ones. */
  scope: { task: Schema<"Task">; episodes?: Schema<"Episode">[] };
  onStarted: () => void;
  onClose: () => void;
};

export function ArchiveDialog({ scope: { task, episodes }, onStarted, onClose }: Props) {
  const [confirmed, setConfirmed] = useState(false);
  const onlyHere = episodes?.filter(({ copies }) => !copies.length).length ?? 0;
  const withoutRaw = (episodes?.filter((episode) => !hasRawCopy(episode)).length ?? 0) - onlyHere;
  const freed = episodes?.reduce((sum, episode) => sum + episode.size_bytes, 0) ?? 0;
  const request = { episodes: episodes?.map(({ id }) => id), confirmed };
  const action = {
    label: JOB_KINDS.archive,
    run: () => startJob(`/tasks/${task.id}/archive`, request).then(onStarted),
    danger: onlyHere > 0,
    disabled: onlyHere > 0 && !confirmed,
  };
  return (
    <Dialog title={`${JOB_KINDS.archive} · ${task.name}`} action={action} onClose={onClose}>
      <b>
        {episodes
          ? `${PHRASES.episodes(episodes.length)} · ${bytes(freed)}`
          : t.allUploaded(PHRASES.episodes(task.counts.uploaded))}
      </b>
      <p class="muted">{t.archives}</p>
      {withoutRaw > 0 && <Notice tone="warn">{t.datasetOnly(PHRASES.episodes(withoutRaw))}</Notice>}
      {onlyHere > 0 && (
        <Notice tone="bad">
          {t.onlyHere(PHRASES.episodes(onlyHere))}
          <Tick value={confirmed} onChange={setConfirmed}>
            {t.loseForGood}
          </Tick>
        </Notice>
      )}
    </Dialog>
  );
}
