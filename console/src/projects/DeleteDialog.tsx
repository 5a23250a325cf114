import { useState } from "preact/hooks";
import { api } from "../core/api";
import { Notice } from "../ui/Badge";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { contentsOf } from "./Counts";
import type { Project, Task } from "./places";
import { t } from "./words";

type Props = {
  title: string;
  doomed: Project | Task;
  /** Its route in the API. */
  path: string;
  /** The page to go to once it is gone. */
  above: string;
  onClose: () => void;
};

/** Deletes a project or a task, once its name has been typed. */
export function DeleteDialog({ title, doomed: { name, counts }, path, above, onClose }: Props) {
  const [typed, setTyped] = useState("");

  async function run() {
    await api.delete(path, { name: typed.trim() });
    location.replace(above);
  }

  const action = { label: t.delete, run, danger: true, disabled: typed.trim() !== name };
  return (
    <Dialog title={title} action={action} onClose={onClose}>
      <p>
        <b>{name}</b> · {contentsOf(counts)}
      </p>
      <p class="muted">{t.deletesEverything}</p>
      {counts.ready > 0 && <Notice tone="warn">{t.neverUploaded(counts.ready)}</Notice>}
      <TextField label={t.typeName} value={typed} onChange={setTyped} />
    </Dialog>
  );
}
