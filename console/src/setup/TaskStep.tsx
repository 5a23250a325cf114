import { Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Project, Task } from "../catalog/links";
import { NewProjectDialog } from "../catalog/NewProjectDialog";
import { TaskDialog } from "../catalog/TaskDialog";
import { api, listAll } from "../core/api";
import { t } from "../core/language";
import { type PageProps, revision } from "../core/live";
import { captureModes } from "../core/names";
import { useResource } from "../core/resource";
import { Button } from "../ui/Button";
import { Facts } from "../ui/Card";
import { toastError } from "../ui/toasts";

const select = (task: Task) => api.put("/target", { task_id: task.id }).catch(toastError);

export function TaskStep({ status: { target } }: PageProps) {
  const projects = useResource(() => listAll<Project>("/projects"), [revision.value]).value;
  const [asksForProject, setAsksForProject] = useState(false);
  const [taskIn, setTaskIn] = useState<Project>();
  // One whose task was cancelled is not made twice.
  const unfinished = projects?.find(({ tasks }) => !tasks);
  return (
    <>
      <p>
        {t(
          "A project fixes what is recorded, such as the cameras. A task within it is one thing that you demonstrate many times.",
        )}
      </p>
      {target && (
        <div class="card">
          <Facts
            rows={[
              [t("Project"), target.project.name],
              [t("Capture mode"), captureModes()[target.project.capture_mode]],
              [t("Task"), target.task.name],
              [t("Instruction"), target.task.instruction],
            ]}
          />
        </div>
      )}
      <div class="row">
        <Button
          kind={target ? "plain" : "primary"}
          icon={Plus}
          onClick={() => (unfinished ? setTaskIn(unfinished) : setAsksForProject(true))}
        >
          {unfinished
            ? t("Create a task in {project}", { project: unfinished.name })
            : t("Create a project and a task")}
        </Button>
      </div>
      {asksForProject && (
        <NewProjectDialog onCreated={setTaskIn} onClose={() => setAsksForProject(false)} />
      )}
      {taskIn && (
        <TaskDialog projectId={taskIn.id} onSaved={select} onClose={() => setTaskIn(undefined)} />
      )}
    </>
  );
}
