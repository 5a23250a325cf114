import { DestinationField } from "../catalog/DestinationField";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Dialog } from "../ui/Dialog";
import { Switch } from "../ui/fields";
import { useForm } from "../ui/form";
import { type Scope, useDataset } from "./dataset";
import { startJob } from "./jobs";
import { OptionFields } from "./OptionFields";
import { Precheck, PrecheckPointer } from "./Precheck";
import { PurposeChoice } from "./PurposeChoice";
import { SpaceChoice } from "./SpaceChoice";
import { TakesChoice } from "./TakesChoice";

type Props = {
  scope: Scope & { task: Schema<"Task"> };
  onStarted: () => void;
  onClose: () => void;
};

export function UploadDialog({ scope, onStarted, onClose }: Props) {
  const { project, task } = scope;
  const [send, bind] = useForm({
    destination: project.destination,
    dataset: true,
    raw: false,
    archive: false,
  });
  const dataset = useDataset(scope, { grows: true, destination: send.destination });

  async function run() {
    const path = `/tasks/${task.id}/uploads`;
    if (send.dataset) await dataset.start(path, send);
    else await startJob(path, { ...dataset.everything, ...send });
    onStarted();
  }

  const ready = send.destination && (send.dataset ? dataset.canStart : send.raw);
  return (
    <Dialog
      wide
      title={`${t("Upload")} · ${task.name}`}
      action={{ label: t("Start upload"), run, disabled: !ready }}
      aside={send.dataset && <PrecheckPointer dataset={dataset} />}
      onClose={onClose}
    >
      <PurposeChoice dataset={dataset} disabled={!send.dataset} />
      <div class="columns upload-choices">
        <DestinationField {...bind("destination", t("Destination"))} blank={t("Choose…")} />
        <Switch
          {...bind("dataset", t("Dataset"))}
          hint={t("Sends only what has changed, reviews and deletions too.")}
        />
        <Switch
          {...bind("raw", t("Raw files"))}
          hint={t("Large, but an archived episode can be restored.")}
        />
        <Switch
          {...bind("archive", t("Archive afterwards"))}
          hint={t("Frees the disk. Sends and verifies the raw files first.")}
        />
      </div>
      <TakesChoice scope={scope} dataset={dataset} rawOnly={!send.dataset}>
        {send.dataset && (
          <small>
            {t(
              "This chooses what is added. What the dataset has already stays, and follows its edits.",
            )}
          </small>
        )}
      </TakesChoice>
      {send.dataset && (
        <>
          <SpaceChoice project={project} dataset={dataset} grows />
          <OptionFields dataset={dataset} grows />
          <Precheck dataset={dataset} />
        </>
      )}
    </Dialog>
  );
}
