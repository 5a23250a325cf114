import { Crosshair } from "lucide-preact";
import { api } from "../core/api";
import { betweenTakes, status } from "../core/live";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import type { Task } from "./places";
import { t } from "./words";

/** Makes a task the one that takes are recorded for, or says that it is. */
export function TargetButton({ task }: { task: Task }) {
  if (status.value?.target?.task.id === task.id) return <Badge tone="good">{t.target}</Badge>;
  const choose = () => api.put("/target", { task_id: task.id });
  return (
    <Button icon={Crosshair} disabled={!betweenTakes.value} onClick={choose}>
      {t.setAsTarget}
    </Button>
  );
}
