import { Crosshair } from "lucide-preact";
import type { Task } from "../catalog/links";
import { api } from "../core/api";
import { t } from "../core/language";
import { betweenTakes, status } from "../core/live";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";

/** Makes a task the one that takes are recorded for, or says that it is. */
export function TargetButton({ task }: { task: Task }) {
  if (status.value?.target?.task.id === task.id)
    return <Badge tone="good">{t("Recording target")}</Badge>;
  const choose = () => api.put("/target", { task_id: task.id });
  return (
    <Button icon={Crosshair} disabled={!betweenTakes.value} onClick={choose}>
      {t("Set as target")}
    </Button>
  );
}
