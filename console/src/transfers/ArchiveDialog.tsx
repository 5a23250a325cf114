import { useState } from "preact/hooks";
import { DestinationField } from "../catalog/DestinationField";
import { episodeCount } from "../catalog/names";
import { bytes } from "../core/format";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Checkbox } from "../ui/Checkbox";
import { Dialog } from "../ui/Dialog";
import { hasRawCopy, startJob } from "./jobs";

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
  return `${episodeCount(episodes.length)} · ${bytes(size)}`;
}

export function ArchiveDialog({ scope: { project, task, episodes }, onStarted, onClose }: Props) {
  const [givingUp, setGivingUp] = useState(false);
  const [destination, setDestination] = useState<string | null>(null);
  const path = `/tasks/${task.id}/archive`;
  const withoutRaw = episodes?.filter((episode) => !hasRawCopy(episode)) ?? [];
  if (givingUp) return <GiveUpDialog episodes={withoutRaw} {...{ path, onStarted, onClose }} />;

  const mustChoose = !project.destination && withoutRaw.some(isOnlyHere);
  const action = {
    label: t("Archive"),
    run: () =>
      startJob(path, { episodes: episodes && idsOf(episodes), destination }).then(onStarted),
    disabled: mustChoose && !destination,
  };
  return (
    <Dialog title={`${t("Archive")} · ${task.name}`} action={action} onClose={onClose}>
      <b>
        {episodes
          ? amountOf(episodes)
          : t("All that is uploaded: {episodes}", { episodes: episodeCount(task.counts.uploaded) })}
      </b>
      <p class="muted">
        {t(
          "Archiving frees this device's disk. A raw file is deleted only once its copy at a destination is verified, and is uploaded first if it has none. The episodes still count, and can be restored.",
        )}
      </p>
      {(!episodes || withoutRaw.length > 0) && (
        <DestinationField
          label={t("Send the raw files to")}
          blank={mustChoose ? t("Choose…") : t("Where each was uploaded, or the project's")}
          value={destination}
          onChange={setDestination}
        />
      )}
      {withoutRaw.length > 0 && (
        <Button kind="quiet" onClick={() => setGivingUp(true)}>
          {t("Give up the raw files instead…")}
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
  const action = { label: t("Give up the raw files"), run, danger: true, disabled: !confirmed };
  return (
    <Dialog title={t("Give up the raw files")} action={action} onClose={onClose}>
      <b>{amountOf(episodes)}</b>
      <p class="prose">{numbers.map((number) => `#${number}`).join(", ")}</p>
      <Notice tone="bad">
        {t(
          "Their raw files are deleted at once. Nothing is uploaded and nothing goes to the trash, so they can never be restored, played or exported again. They still count.",
        )}{" "}
        {onlyHere.length > 0 &&
          t("Not in any uploaded dataset either: {episodes}.", {
            episodes: episodeCount(onlyHere.length),
          })}
      </Notice>
      <Checkbox value={confirmed} onChange={setConfirmed}>
        {t("Destroy the only raw copy")}
      </Checkbox>
    </Dialog>
  );
}
