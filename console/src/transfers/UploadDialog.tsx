import { useState } from "preact/hooks";
import type { Schema } from "../core/schema";
import { Dialog } from "../ui/Dialog";
import { Switch } from "../ui/fields";
import { DestinationField } from "./DestinationField";
import { type Scope, useDataset } from "./dataset";
import { startJob } from "./jobs";
import { OptionFields } from "./OptionFields";
import { Precheck } from "./Precheck";
import { JOB_KINDS, t } from "./words";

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
      title={`${JOB_KINDS.upload} · ${task.name}`}
      action={{ label: t.startUpload, run, disabled: !ready }}
      onClose={onClose}
    >
      <div class="columns sending">
        <DestinationField
          label={t.destination}
          blank={t.choose}
          value={destination}
          onChange={setDestination}
        />
        <Switch label={t.sendDataset} hint={t.sendDatasetHint} {...bind("dataset")} />
        <Switch label={t.sendRaw} hint={t.sendRawHint} {...bind("raw")} />
        <Switch label={t.autoArchive} hint={t.autoArchiveHint} {...bind("archive")} />
      </div>
      {send.dataset && (
        <>
          <OptionFields dataset={dataset} settings={project.settings} grows />
          <Precheck dataset={dataset} />
        </>
      )}
    </Dialog>
  );
}
