import { CopyPlus, FileText, Pencil } from "lucide-preact";
import { useState } from "preact/hooks";
import { CaptureFields, type ProjectForm } from "../catalog/CaptureFields";
import type { Project } from "../catalog/links";
import { NewProjectDialog } from "../catalog/NewProjectDialog";
import { RobotFields } from "../catalog/RobotFields";
import { robotForm, robotSchema } from "../catalog/robotForm";
import { SettingsFacts } from "../catalog/SettingsFacts";
import { api } from "../core/api";
import { said, t } from "../core/language";
import { betweenTakes, revision } from "../core/live";
import { useResource } from "../core/resource";
import { go } from "../core/router";
import type { Schema } from "../core/schema";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Copyable } from "../ui/Copyable";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { useDialog } from "../ui/useDialog";

type Declaration = Schema<"Declaration">;

/** A project's settings, and the ways to correct them, to see them whole and to use them again. */
export function CaptureSettings({ project }: { project: Project }) {
  const { shown, open, close } = useDialog();
  const path = `/projects/${project.id}`;
  const resource = useResource(
    () => api.get<Declaration>(`${path}/declaration`),
    [path, revision.value],
  );
  const toProject = ({ id }: Project) => go("projects", id);
  return (
    <Card title={t("Capture settings")}>
      <SettingsFacts project={project} />
      <Loaded resource={resource}>
        {(declared) => (
          <>
            {declared.frozen ? (
              <small>{said(declared.frozen)}</small>
            ) : (
              <Button
                icon={Pencil}
                disabled={!betweenTakes.value}
                onClick={() => open(<Correction {...{ path, declared }} onClose={close} />)}
              >
                {t("Correct settings")}
              </Button>
            )}
            <Button
              icon={FileText}
              onClick={() => open(<AsText declared={declared} onClose={close} />)}
            >
              {t("Show the declaration")}
            </Button>
            <Button
              icon={CopyPlus}
              onClick={() =>
                open(<NewProjectDialog like={declared} onCreated={toProject} onClose={close} />)
              }
            >
              {t("New project from this one")}
            </Button>
          </>
        )}
      </Loaded>
      {shown}
    </Card>
  );
}

type Props = { declared: Declaration; onClose: () => void };

function Correction({ path, declared, onClose }: Props & { path: string }) {
  const { destination: _, trainer: __, target_arm: ___, ...first } = declared.project;
  const [form, setForm] = useState<ProjectForm>(first);
  const [robot, setRobot] = useState(() => robotForm(declared, "correction"));
  const isRobot = form.capture_mode === "robot";

  function run() {
    const { name: _, max_take_minutes: __, ...settings } = form;
    return api.put(`${path}/settings`, { ...settings, robot: isRobot ? robotSchema(robot) : null });
  }

  return (
    <Dialog wide title={t("Correct settings")} action={{ label: t("Save"), run }} onClose={onClose}>
      <div class="columns">
        <CaptureFields settingsOnly form={form} onChange={setForm} />
      </div>
      {isRobot && <RobotFields form={robot} onChange={setRobot} />}
    </Dialog>
  );
}

function AsText({ declared: { project, cameras_with_secrets }, onClose }: Props) {
  const { name, capture_mode, quality, robot, destination, trainer, max_take_minutes } = project;
  // The other settings are the grippers' and the headset's.
  const rest = robot
    ? { capture_mode, quality, robot, destination, trainer, max_take_minutes }
    : project;
  const about = (
    <small>{t("As the body of POST /api/v1/projects, it creates a project like this one.")}</small>
  );
  return (
    <Dialog wide title={t("Declaration")} onClose={onClose}>
      <Copyable heading={about} text={JSON.stringify(Object.assign({ name }, rest), null, 2)}>
        {cameras_with_secrets.length > 0 && (
          <small>
            {t("The password or key is left out of the address of: {cameras}", {
              cameras: cameras_with_secrets.join(t.inContext("list", ", ")),
            })}
          </small>
        )}
      </Copyable>
    </Dialog>
  );
}
