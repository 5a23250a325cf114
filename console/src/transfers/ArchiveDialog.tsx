import { useState } from "preact/hooks";
import { PHRASES } from "../catalog/episodeWords";
import { bytes } from "../core/format";
import type { Schema } from "../core/schema";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Tick } from "../ui/Tick";
import { DestinationField } from "./DestinationField";
import { hasRawCopy, startJob } from "./jobs";
import { JOB_KINDS, t } from "./words";

type Episode = Schema<"Episode">;

type Props = {
  /** Without episodes, all the task's uploaded ones. */
  scope: { project: Schema<"Project">; task: Schema<"Task">; episodes?: Episode[] };
  onStarted: () => void;
  onClose: () => void;
};

const idsOf = (episodes: Episode[]) => episodes.map(({ id }) => id);
const isOnlyHere = ({ copies }: Episode) => !copies.length;

function amountOf(episodes: Episode[]): string {
  const size = episodes.reduce((sum, episode) => sum + episode.size_bytes, 0);
  return `${PHRASES.episodes(episodes.length)} · ${bytes(size)}`;
}

export function ArchiveDialog({ scope: { project, task, episodes }, onStarted, onClose }: Props) {
  const [givingUp, setGivingUp] = useState(false);
  const [destination, setDestination] = useState<string | null>(null);
  const path = `/tasks/${task.id}/archive`;
  const withoutRaw = episodes?.filter((episode) => !hasRawCopy(episode)) ?? [];
  if (givingUp) return <GiveUpDialog episodes={withoutRaw} {...{ path, onStarted, onClose }} />;

  const mustChoose = !project.destination && withoutRaw.some(isOnlyHere);
  const action = {
    label: JOB_KINDS.archive,
    run: () =>
      startJob(path, { episodes: episodes && idsOf(episodes), destination }).then(onStarted),
    disabled: mustChoose && !destination,
  };
  return (
    <Dialog title={`${JOB_KINDS.archive} · ${task.name}`} action={action} onClose={onClose}>
      <b>{episodes ? amountOf(episodes) : t.allUploaded(PHRASES.episodes(task.counts.uploaded))}</b>
      <p class="muted">{t.archives}</p>
      {(!episodes || withoutRaw.length > 0) && (
        <DestinationField
          label={t.rawGoesTo}
          blank={mustChoose ? t.choose : t.asBefore}
          value={destination}
          onChange={setDestination}
        />
      )}
      {withoutRaw.length > 0 && (
        <Button kind="quiet" onClick={() => setGivingUp(true)}>
          {t.giveUpInstead}
        </Button>
      )}
    </Dialog>
  );
}

type GiveUpProps = Omit<Props, "scope"> & { path: string; episodes: Episode[] };

function GiveUpDialog({ path, episodes, onStarted, onClose }: GiveUpProps) {
  const [confirmed, setConfirmed] = useState(false);
  const onlyHere = episodes.filter(isOnlyHere);

  async function run() {
    // A confirmation covers episodes of one state.
    for (const alike of [onlyHere, episodes.filter((episode) => !isOnlyHere(episode))]) {
      if (alike.length) await startJob(path, { episodes: idsOf(alike), confirmed });
    }
    onStarted();
  }

  const numbers = episodes.map(({ number }) => number).sort((a, b) => a - b);
  const action = { label: t.giveUp, run, danger: true, disabled: !confirmed };
  return (
    <Dialog title={t.giveUp} action={action} onClose={onClose}>
      <b>{amountOf(episodes)}</b>
      <p class="prose">{numbers.map((number) => `#${number}`).join(", ")}</p>
      <Notice tone="bad">
        {t.givesUp} {onlyHere.length > 0 && t.onlyHere(PHRASES.episodes(onlyHere.length))}
      </Notice>
      <Tick value={confirmed} onChange={setConfirmed}>
        {t.loseForGood}
      </Tick>
    </Dialog>
  );
}
