import { Download, Pencil, Plus, Trash2 } from "lucide-preact";
import { TargetArmCard } from "../arm/TargetArmCard";
import { BridgeCommand } from "../catalog/BridgeCommand";
import { DestinationField } from "../catalog/DestinationField";
import { LongestTakeField } from "../catalog/LongestTakeField";
import { type Project, projectsHref, type Task } from "../catalog/links";
import { TaskDialog } from "../catalog/TaskDialog";
import { api, changesTo } from "../core/api";
import { t } from "../core/language";
import { betweenTakes } from "../core/live";
import { settingNames } from "../core/names";
import { Activity } from "../transfers/Activity";
import { ExportDialog } from "../transfers/ExportDialog";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { useForm } from "../ui/form";
import { Heading } from "../ui/Heading";
import { Loaded } from "../ui/Loaded";
import { useDialog } from "../ui/useDialog";
import { CaptureSettings } from "./CaptureSettings";
import { TaskCard } from "./Cards";
import { DeleteDialog } from "./DeleteDialog";
import { ProjectTrainer } from "./ProjectTrainer";
import { RobotCameras } from "./RobotCameras";
import { usePage } from "./usePage";

export function ProjectPage({ project }: { project: Project }) {
  const { page, pager } = usePage<Task>(`/projects/${project.id}/tasks`);
  const { shown, open, close } = useDialog();
  const remove = {
    path: `/projects/${project.id}`,
    title: t("Delete project"),
    above: projectsHref,
  };
  return (
    <div class="page stack">
      <Heading trail={[[t("Projects"), projectsHref]]} title={project.name}>
        <Button
          kind="primary"
          icon={Plus}
          onClick={() => open(<TaskDialog projectId={project.id} onClose={close} />)}
        >
          {t("New task")}
        </Button>
        <Button
          icon={Download}
          disabled={!project.counts.ready && !project.counts.uploaded}
          onClick={() => open(<ExportDialog scope={{ project }} onClose={close} />)}
        >
          {t("Export")}
        </Button>
        <Button
          icon={Pencil}
          label={t("Edit project")}
          onClick={() => open(<EditDialog project={project} onClose={close} />)}
        />
        <Button
          icon={Trash2}
          label={t("Delete project")}
          disabled={!betweenTakes.value}
          onClick={() => open(<DeleteDialog subject={project} {...remove} onClose={close} />)}
        />
      </Heading>
      <div class="with-aside">
        <div class="stack">
          <Loaded resource={page}>
            {({ items }) => (
              <div class="cards">
                {items.map((task) => (
                  <TaskCard key={task.id} task={task} />
                ))}
                {!items.length && <p class="empty">{t("This project has no task yet.")}</p>}
              </div>
            )}
          </Loaded>
          {pager}
          <Activity />
          {project.settings.robot ? (
            <Card title={t("Connect the robot")}>
              <BridgeCommand robot={project.settings.robot} />
            </Card>
          ) : (
            <TargetArmCard project={project} />
          )}
        </div>
        <div class="stack">
          <ProjectTrainer project={project} />
          <CaptureSettings project={project} />
          <RobotCameras project={project} />
        </div>
      </div>
      {shown}
    </div>
  );
}

function EditDialog({ project, onClose }: { project: Project; onClose: () => void }) {
  const { name, destination, max_take_minutes } = project;
  const [typed, bind] = useForm({ name, destination, max_take_minutes });
  const run = () => api.patch(`/projects/${project.id}`, changesTo(project, typed));
  return (
    <Dialog title={t("Edit project")} action={{ label: t("Save"), run }} onClose={onClose}>
      <TextField {...bind("name", t("Project name"))} required maxLength={200} />
      <DestinationField
        {...bind("destination", settingNames().destination)}
        blank={t("Choose at each upload")}
      />
      <LongestTakeField {...bind("max_take_minutes", settingNames().max_take_minutes)} />
      <small>{t("Capture settings can be corrected until the project has a take.")}</small>
    </Dialog>
  );
}
