import { useState } from "preact/hooks";
import { t } from "../core/language";
import { Dialog } from "../ui/Dialog";
import { type Scope, useDataset } from "./dataset";
import { OptionFields } from "./OptionFields";
import { recordedCameras, widestSettings } from "./options";
import { Precheck, PrecheckPointer } from "./Precheck";
import { PurposeChoice } from "./PurposeChoice";
import { SpaceChoice } from "./SpaceChoice";
import { TakesChoice } from "./TakesChoice";
import { TaskChoice, type Ticked } from "./TaskChoice";

type Props = { scope: Scope; onStarted?: () => void; onClose: () => void };

export function ExportDialog({ scope, onStarted, onClose }: Props) {
  const { project, task } = scope;
  const [ticked, setTicked] = useState<Ticked[]>();
  const settingsOf = (tasks?: Ticked[]) => widestSettings(tasks) ?? project.settings;
  const dataset = useDataset(scope, {
    tasks: ticked?.map(({ id }) => id),
    settings: settingsOf(ticked),
  });

  const offered = (tasks?: Ticked[]) => recordedCameras(settingsOf(tasks)).join();

  function choose(tasks: Ticked[]) {
    // A camera that is no longer offered could not be ticked again, and the export would refuse it.
    if (offered(tasks) !== offered(ticked)) dataset.change({ cameras: [], without_cameras: [] });
    setTicked(tasks);
  }

  const run = () => dataset.start("/exports", dataset.source).then(onStarted);
  return (
    <Dialog
      wide
      title={`${t("Export")} · ${(task ?? project).name}`}
      action={{ label: t("Start export"), run, disabled: !dataset.canStart }}
      aside={<PrecheckPointer dataset={dataset} />}
      onClose={onClose}
    >
      <PurposeChoice dataset={dataset} />
      <SpaceChoice project={project} dataset={dataset} />
      <TakesChoice scope={scope} dataset={dataset}>
        {!task && <TaskChoice project={project} chosen={ticked} onChoose={choose} />}
      </TakesChoice>
      <OptionFields dataset={dataset} />
      <Precheck dataset={dataset} showTasks={!task} />
    </Dialog>
  );
}
