import { useState } from "preact/hooks";
import type { Project, Task } from "../catalog/links";
import { api } from "../core/api";
import { t } from "../core/language";
import { Notice } from "../ui/Badge";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { contentsOf } from "./Counts";

type Props = {
  title: string;
  subject: Project | Task;
  /** Its route in the API. */
  path: string;
  /** The page to go to once it is gone. */
  above: string;
  onClose: () => void;
};

/** Deletes a project or a task, once its name has been typed. */
export function DeleteDialog({ title, subject: { name, counts }, path, above, onClose }: Props) {
  const [typed, setTyped] = useState("");

  async function run() {
    await api.delete(path, { name: typed.trim() });
    location.replace(above);
  }

  const action = { label: t("Delete"), run, danger: true, disabled: typed.trim() !== name };
  return (
    <Dialog title={title} action={action} onClose={onClose}>
      <p>
        <b>{name}</b> · {contentsOf(counts)}
      </p>
      <p class="muted">
        {t(
          "It goes to the trash with every episode in it, and can be put back for 7 days, or less if the disk fills. Uploaded copies stay where they are.",
        )}
      </p>
      {counts.ready > 0 && (
        <Notice tone="warn">
          {t("Never uploaded, so lost for good once it leaves the trash: {count}", {
            count: counts.ready,
          })}
        </Notice>
      )}
      <TextField label={t("Type its name to confirm")} value={typed} onChange={setTyped} />
    </Dialog>
  );
}
