import { Archive, CloudUpload, Download, Pencil, Trash2, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { type Episode, type Project, projectHref, projectsHref, type Task } from "../catalog/links";
import { TaskDialog } from "../catalog/TaskDialog";
import { TaskProgress } from "../catalog/TaskProgress";
import { t } from "../core/language";
import { betweenTakes } from "../core/live";
import { Activity } from "../transfers/Activity";
import { ArchiveDialog } from "../transfers/ArchiveDialog";
import { ExportDialog } from "../transfers/ExportDialog";
import { UploadDialog } from "../transfers/UploadDialog";
import { Button } from "../ui/Button";
import { Heading } from "../ui/Heading";
import { useDialog } from "../ui/useDialog";
import { StateCounts } from "./Counts";
import { DeleteDialog } from "./DeleteDialog";
import { EpisodeDialog } from "./EpisodeDialog";
import { Episodes } from "./Episodes";
import { TargetButton } from "./TargetButton";

export function TaskPage({ project, task }: { project: Project; task: Task }) {
  const { shown, open, close } = useDialog();
  const [chosen, setChosen] = useState<Episode[]>([]);
  const above = projectHref(project.id);
  const remove = { path: `/tasks/${task.id}`, title: t("Delete task"), above };
  const { ready, uploaded } = task.counts;
  const episodes = chosen.length ? chosen : undefined;
  const transfer = {
    scope: { project, task, episodes },
    onStarted: () => setChosen([]),
    onClose: close,
  };

  function showDetails(episode: Episode) {
    const onGone = () => setChosen(chosen.filter(({ id }) => id !== episode.id));
    open(<EpisodeDialog {...{ project, task, episode, onGone }} dialogs={{ open, close }} />);
  }

  return (
    <div class="page stack">
      <Heading
        trail={[
          [t("Projects"), projectsHref],
          [project.name, above],
        ]}
        title={task.name}
      >
        <TargetButton task={task} />
        <Button
          icon={Pencil}
          label={t("Edit task")}
          onClick={() => open(<TaskDialog projectId={project.id} task={task} onClose={close} />)}
        />
        <Button
          icon={Trash2}
          label={t("Delete task")}
          disabled={!betweenTakes.value}
          onClick={() => open(<DeleteDialog subject={task} {...remove} onClose={close} />)}
        />
      </Heading>
      <section class="card task-summary">
        <p class="prose">{task.instruction}</p>
        <StateCounts counts={task.counts} />
        <TaskProgress task={task} />
      </section>
      <Activity taskId={task.id} />
      <Episodes task={task} chosen={chosen} onChoose={setChosen} onDetails={showDetails} />
      <footer class="transfer-bar">
        <p class="row">
          {episodes ? (
            t("{count} selected", { count: episodes.length })
          ) : (
            <span class="muted">{t("The whole task")}</span>
          )}
          {episodes && (
            <Button
              kind="quiet"
              icon={X}
              label={t("Clear the selection")}
              onClick={() => setChosen([])}
            />
          )}
        </p>
        <Button
          icon={Archive}
          disabled={!episodes && !uploaded}
          onClick={() => open(<ArchiveDialog {...transfer} />)}
        >
          {t("Archive")}
        </Button>
        <Button icon={CloudUpload} onClick={() => open(<UploadDialog {...transfer} />)}>
          {t("Upload")}
        </Button>
        <Button
          kind="primary"
          icon={Download}
          disabled={!ready && !uploaded}
          onClick={() => open(<ExportDialog {...transfer} />)}
        >
          {t("Export")}
        </Button>
      </footer>
      {shown}
    </div>
  );
}
