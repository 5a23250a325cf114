import { useState } from "preact/hooks";
import { api, type Page } from "../core/api";
import { SETTING_NAMES } from "../core/names";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { Dialog } from "../ui/Dialog";
import { SelectField } from "../ui/fields";
import { BLANK_PROJECT, CaptureFields } from "./CaptureFields";
import { RobotFields } from "./RobotFields";
import { BLANK_ROBOT, robotSchema } from "./robotDraft";
import { t } from "./words";

type Props = { onCreated: (project: Schema<"Project">) => unknown; onClose: () => void };

export function NewProjectDialog({ onCreated, onClose }: Props) {
  const [draft, setDraft] = useState(BLANK_PROJECT);
  const [destination, setDestination] = useState("");
  const [robot, setRobot] = useState(BLANK_ROBOT);
  const destinations = useResource(() => api.get<Page<{ name: string }>>("/destinations"), []);
  const names = destinations.value?.items.map(({ name }) => [name, name] as const) ?? [];
  const isRobot = draft.capture_mode === "robot";

  async function create() {
    const rest = { destination: destination || null, robot: isRobot ? robotSchema(robot) : null };
    onCreated(await api.post("/projects", { ...draft, ...rest }));
  }

  return (
    <Dialog wide title={t.newProject} action={{ label: t.create, run: create }} onClose={onClose}>
      <div class="columns">
        <CaptureFields draft={draft} onChange={setDraft} />
        <SelectField
          label={SETTING_NAMES.destination}
          options={[["", t.askEachTime], ...names]}
          value={destination}
          onChange={setDestination}
        />
      </div>
      {isRobot && <RobotFields draft={robot} onChange={setRobot} />}
      <small>{t.frozen}</small>
    </Dialog>
  );
}
