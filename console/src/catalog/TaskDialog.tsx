import { api, changesTo } from "../core/api";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Dialog } from "../ui/Dialog";
import { NumberField, TextField } from "../ui/fields";
import { useForm } from "../ui/form";

type Task = Schema<"Task">;

type Props = {
  projectId: string;
  /** The task to edit. Without one, a task is created. */
  task?: Task;
  onSaved?: (task: Task) => unknown;
  onClose: () => void;
};

export function TaskDialog({ projectId, task, onSaved, onClose }: Props) {
  const [body, bind] = useForm({
    name: task?.name ?? "",
    instruction: task?.instruction ?? "",
    target_episodes: task?.target_episodes ?? null,
    target_minutes: task?.target_minutes ?? null,
  });

  async function save() {
    const saved = task
      ? await api.patch<Task>(`/tasks/${task.id}`, changesTo(task, body))
      : await api.post<Task>(`/projects/${projectId}/tasks`, body);
    onSaved?.(saved);
  }

  return (
    <Dialog
      title={task ? t("Edit task") : t("New task")}
      action={{ label: task ? t("Save") : t("Create"), run: save }}
      onClose={onClose}
    >
      <TextField
        {...bind("name", t("Task name"))}
        hint={t("Lowercase letters, digits and hyphens")}
        placeholder="pick-chips"
        required
        maxLength={64}
      />
      <TextField
        {...bind("instruction", t("Instruction"))}
        hint={t("A whole sentence. It becomes the dataset's language instruction.")}
        rows={3}
        required
        maxLength={4000}
      />
      <NumberField
        {...bind("target_episodes", t("Target episodes"))}
        hint={t("Optional. Once met, recording is refused.")}
        min={1}
      />
      <NumberField
        {...bind("target_minutes", t("Target minutes"))}
        hint={t("Optional. Only shows progress.")}
        min={0}
        step="any"
      />
    </Dialog>
  );
}
