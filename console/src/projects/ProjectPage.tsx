import { Download, Pencil, Plus, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { LongestTakeField } from "../catalog/LongestTakeField";
import { SettingsFacts } from "../catalog/SettingsFacts";
import { TaskDialog } from "../catalog/TaskDialog";
import { TaskProgress } from "../catalog/TaskProgress";
import { t as forms } from "../catalog/words";
import { api, changesTo } from "../core/api";
import { betweenTakes } from "../core/live";
import { SETTING_NAMES } from "../core/names";
import { Activity } from "../transfers/Activity";
import { DestinationField } from "../transfers/DestinationField";
import { ExportDialog } from "../transfers/ExportDialog";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { Loaded } from "../ui/Loaded";
import { useDialog } from "../ui/useDialog";
import { StateCounts } from "./Counts";
import { DeleteDialog } from "./DeleteDialog";
import { Heading } from "./Heading";
import { type Project, projectsHref, type Task, taskHref } from "./places";
import { RobotCameras } from "./RobotCameras";
import { TargetButton } from "./TargetButton";
import { usePage } from "./usePage";
import { t } from "./words";

export function ProjectPage({ project }: { project: Project }) {
  const { page, pager } = usePage<Task>(`/projects/${project.id}/tasks`);
  const { shown, open, close } = useDialog();
  const remove = { path: `/projects/${project.id}`, title: t.deleteProject, above: projectsHref };
  return (
    <div class="page stack">
      <Heading trail={[[t.projects, projectsHref]]} title={project.name}>
        <Button
          kind="primary"
          icon={Plus}
          onClick={() => open(<TaskDialog projectId={project.id} onClose={close} />)}
        >
          {forms.newTask}
        </Button>
        <Button
          icon={Download}
          disabled={!project.counts.ready && !project.counts.uploaded}
          onClick={() => open(<ExportDialog scope={{ project }} onClose={close} />)}
        >
          {t.export}
        </Button>
        <Button
          icon={Pencil}
          label={t.editProject}
          onClick={() => open(<EditDialog project={project} onClose={close} />)}
        />
        <Button
          icon={Trash2}
          label={t.deleteProject}
          disabled={!betweenTakes.value}
          onClick={() => open(<DeleteDialog doomed={project} {...remove} onClose={close} />)}
        />
      </Heading>
      <div class="with-aside">
        <div class="stack">
          <Loaded resource={page}>
            {({ items }) => (
              <div class="shelf">
                {items.map((task) => (
                  <TaskCard key={task.id} task={task} />
                ))}
                {!items.length && <p class="empty">{t.noTasks}</p>}
              </div>
            )}
          </Loaded>
          {pager}
          <Activity />
        </div>
        <div class="stack">
          <Card title={t.settings}>
            <SettingsFacts project={project} />
          </Card>
          <RobotCameras project={project} />
        </div>
      </div>
      {shown}
    </div>
  );
}

function TaskCard({ task }: { task: Task }) {
  return (
    <section class="card" aria-label={task.name}>
      <header>
        <h2>
          <a href={taskHref(task)}>{task.name}</a>
        </h2>
        <TargetButton task={task} />
      </header>
      <p class="muted clipped">{task.instruction}</p>
      <TaskProgress task={task} />
      <StateCounts counts={task.counts} />
    </section>
  );
}

function EditDialog({ project, onClose }: { project: Project; onClose: () => void }) {
  const [name, setName] = useState(project.name);
  const [destination, setDestination] = useState(project.destination);
  const [minutes, setMinutes] = useState(project.max_take_minutes);
  const typed = { name, destination, max_take_minutes: minutes };
  const run = () => api.patch(`/projects/${project.id}`, changesTo(project, typed));
  return (
    <Dialog title={t.editProject} action={{ label: forms.save, run }} onClose={onClose}>
      <TextField
        label={forms.projectName}
        required
        maxLength={200}
        value={name}
        onChange={setName}
      />
      <DestinationField
        label={SETTING_NAMES.destination}
        blank={forms.askEachTime}
        value={destination}
        onChange={setDestination}
      />
      <LongestTakeField value={minutes} onChange={setMinutes} />
      <small>{forms.frozen}</small>
    </Dialog>
  );
}
