import { Pencil } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Project } from "../catalog/links";
import { api } from "../core/api";
import { t } from "../core/language";
import { betweenTakes } from "../core/live";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { toast } from "../ui/toasts";
import { useDialog } from "../ui/useDialog";

/** Where a robot's cameras are. The daemon gives each address without its password or key. */
export function RobotCameras({ project: { id, settings } }: { project: Project }) {
  const { shown, open, close } = useDialog();
  if (!settings.robot || !Object.keys(settings.robot.cameras).length) return null;
  return (
    <Card title={t("Cameras")}>
      {Object.entries(settings.robot.cameras).map(([slot, { source, width, height, fps }]) => (
        <div key={slot} class="robot-camera">
          <p>
            {slot}
            <small>{`${source} · ${width} × ${height}, ${fps} fps`}</small>
          </p>
          <Button
            kind="quiet"
            icon={Pencil}
            label={`${t("Change address")} · ${slot}`}
            disabled={!betweenTakes.value}
            onClick={() => open(<SourceDialog projectId={id} slot={slot} onClose={close} />)}
          />
        </div>
      ))}
      {shown}
    </Card>
  );
}

type Props = { projectId: string; slot: string; onClose: () => void };

function SourceDialog({ projectId, slot, onClose }: Props) {
  const [source, setSource] = useState("");

  async function run() {
    await api.put(`/projects/${projectId}/cameras/${encodeURIComponent(slot)}`, { source });
    toast(t("The address is saved."));
  }

  return (
    <Dialog
      title={`${t("Change address")} · ${slot}`}
      action={{ label: t("Save"), run }}
      onClose={onClose}
    >
      <TextField
        label={t("New address, in full")}
        hint={t("A password or key in an address stays on the backpack, and is never shown again.")}
        required
        maxLength={500}
        value={source}
        onChange={setSource}
      />
    </Dialog>
  );
}
