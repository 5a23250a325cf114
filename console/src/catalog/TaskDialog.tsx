import { useState } from "preact/hooks";
import { api, changesTo } from "../core/api";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Dialog } from "../ui/Dialog";
import { NumberField, TextField } from "../ui/fields";

type Task = Schema<"Task">;

type Props = {
  projectId: string;
  /** The task to edit. Without one, a task is created. */
  task?: Task;
  onSaved?: (task: Task) => unknown;
  onClose: () => void;
};

export function TaskDialog({ projectId, task, onSaved, onClose }: Props) {
  const [name, setName] = useState(task?.name ?? "");
  const [instruction, setInstruction] = useState(task?.instruction ?? "");
  const [episodes, setEpisodes] = useState(task?.target_episodes ?? null);
  const [minutes, setMinutes] = useState(task?.target_minutes ?? null);

  async function save() {
    const body = { name, instruction, target_episodes: episodes, target_minutes: minutes };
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
        label={t("Task name")}
        hint={t("Lowercase letters, digits and hyphens")}
        placeholder="pick-chips"
        required
        maxLength={64}
        value={name}
        onChange={setName}
      />
      <TextField
        label={t("Instruction")}
        hint={t("A whole sentence. It becomes the dataset's language instruction.")}
        rows={3}
        required
        maxLength={4000}
        value={instruction}
        onChange={setInstruction}
      />
      <NumberField
        label={t("Target episodes")}
        hint={t("Optional. Once met, recording is refused.")}
        min={1}
        value={episodes}
        onChange={setEpisodes}
      />
      <NumberField
        label={t("Target minutes")}
        hint={t("Optional. Only shows progress.")}
        min={0}
        step="any"
        value={minutes}
        onChange={setMinutes}
      />
    </Dialog>
  );
}
