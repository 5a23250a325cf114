import type { Project } from "../catalog/links";
import { TrainerField } from "../catalog/TrainerField";
import { type Trainer, useOffers } from "../catalog/trainers";
import { api } from "../core/api";
import { t } from "../core/language";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Failure } from "../ui/Explained";
import { toastError } from "../ui/toasts";

export function ProjectTrainer({ project }: { project: Project }) {
  const offers = useOffers(!!project.settings.robot);
  const choose = (trainer: Trainer | null) =>
    api.patch(`/projects/${project.id}`, { trainer }).catch(toastError);
  return (
    <Card title={t("Training")}>
      <TrainerField offers={offers.value} value={project.trainer} onChange={choose} />
      <Failure problem={offers.error}>
        <Button onClick={offers.reload}>{t("Try again")}</Button>
      </Failure>
    </Card>
  );
}
