/** Carrying a rig's camera settings to another. */

import { Download } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../core/api";
import { t } from "../core/language";
import { betweenTakes } from "../core/live";
import type { Schema } from "../core/schema";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { FileButton } from "../ui/FileButton";

const PATH = "/camera_settings/file";
const MAX_BYTES = 64_000; // a saved file has 3,000

/** Not a link to the route, or a refusal would be saved as the file. */
async function save() {
  const settings = await api.get<Schema<"SavedCameraSettings">>(PATH);
  const link = document.createElement("a");
  link.download = `${settings.saved_from}-camera-settings.json`;
  link.href = `data:application/json,${encodeURIComponent(JSON.stringify(settings, null, 2))}`;
  link.click();
}

async function read(file: File): Promise<unknown> {
  try {
    return JSON.parse(file.size > MAX_BYTES ? "" : await file.text());
  } catch {
    throw new Error(t("This is no file of camera settings. Choose one that a backpack has saved."));
  }
}

export function SettingsFile({ onApplied }: { onApplied: () => void }) {
  const [file, setFile] = useState<File>();

  const apply = async (chosen: File) => api.put(PATH, await read(chosen)).then(onApplied);
  return (
    <Card title={t("The same on another rig")}>
      <p class="muted">
        {t("Rigs that record one dataset should have the same exposure and white balance.")}
      </p>
      <div class="row">
        <Button icon={Download} disabled={!betweenTakes.value} onClick={save}>
          {t("Save to a file")}
        </Button>
        <FileButton disabled={!betweenTakes.value} onChoose={setFile}>
          {t("Apply a file")}
        </FileButton>
      </div>
      {file && (
        <Dialog
          title={t("Apply a file")}
          onClose={() => setFile(undefined)}
          action={{ label: t("Replace the settings"), run: () => apply(file) }}
        >
          <p>
            {t(
              "Each camera gets the settings that {file} has for its place, in place of its own.",
              {
                file: file.name,
              },
            )}
          </p>
        </Dialog>
      )}
    </Card>
  );
}
