import { useState } from "preact/hooks";
import { DestinationField } from "../catalog/DestinationField";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Dialog } from "../ui/Dialog";
import { Switch } from "../ui/fields";
import { type Scope, useDataset } from "./dataset";
import { startJob } from "./jobs";
import { OptionFields } from "./OptionFields";
import { Precheck } from "./Precheck";

type Props = {
  scope: Scope & { task: Schema<"Task"> };
  onStarted: () => void;
  onClose: () => void;
};

export function UploadDialog({ scope, onStarted, onClose }: Props) {
  const { project, task } = scope;
  const dataset = useDataset(scope);
  const [destination, setDestination] = useState(project.destination);
  const [send, setSend] = useState({ dataset: true, raw: false, archive: false });
  const bind = (key: keyof typeof send) => ({
    value: send[key],
    onChange: (on: boolean) => setSend({ ...send, [key]: on }),
  });

  async function run() {
    const [path, how] = [`/tasks/${task.id}/uploads`, { ...send, destination }];
    if (send.dataset) await dataset.start(path, how);
    else await startJob(path, { episodes: dataset.everything, ...how });
    onStarted();
  }

  const ready = destination && (send.dataset ? dataset.canStart : send.raw);
  return (
    <Dialog
      wide
      title={`${t("Upload")} · ${task.name}`}
      action={{ label: t("Start upload"), run, disabled: !ready }}
      onClose={onClose}
    >
      <div class="columns upload-choices">
        <DestinationField
          label={t("Destination")}
          blank={t("Choose…")}
          value={destination}
          onChange={setDestination}
        />
        <Switch
          label={t("Dataset")}
          hint={t("Adds only the episodes that it lacks.")}
          {...bind("dataset")}
        />
        <Switch
          label={t("Raw files")}
          hint={t("Large, but an archived episode can be restored.")}
          {...bind("raw")}
        />
        <Switch
          label={t("Archive afterwards")}
          hint={t("Frees the disk. Sends and verifies the raw files first.")}
          {...bind("archive")}
        />
      </div>
      {send.dataset && (
        <>
          <OptionFields {...dataset} settings={project.settings} grows />
          <Precheck dataset={dataset} />
        </>
      )}
    </Dialog>
  );
}
