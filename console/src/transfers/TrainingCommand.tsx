import { trainerWords } from "../catalog/trainers";
import { t } from "../core/language";
import { Copyable } from "../ui/Copyable";
import type { Job } from "./jobs";

/** How to train on what a finished export or upload has made. Nothing for the full dataset. */
export function TrainingCommand({ job: { kind, trainer, training_command } }: { job: Job }) {
  if (!trainer || !training_command) return null;
  return (
    <section class="training stack" aria-label={t("Training command")}>
      <Copyable heading={<h3>{t("Training command")}</h3>} text={training_command}>
        <p class="muted">
          {kind === "upload"
            ? t(
                "Fetch the dataset from its destination, and set DATASET to its folder's full path.",
              )
            : t("Unzip the download into a new folder, and set DATASET to its full path.")}
          <br />
          {trainerWords()[trainer].run}
        </p>
      </Copyable>
    </section>
  );
}
