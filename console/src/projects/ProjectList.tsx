import { Plus, Trash2 } from "lucide-preact";
import { PHRASES } from "../catalog/episodeWords";
import { NewProjectDialog } from "../catalog/NewProjectDialog";
import { t as forms } from "../catalog/words";
import { clock } from "../core/format";
import { status } from "../core/live";
import { CAPTURE_MODES } from "../core/names";
import { go } from "../core/router";
import { Activity } from "../transfers/Activity";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { useDialog } from "../ui/useDialog";
import { StateCounts } from "./Counts";
import { Heading } from "./Heading";
import { type Project, projectHref, trashHref } from "./places";
import { usePage } from "./usePage";
import { t } from "./words";

export function ProjectList() {
  const { page, pager } = usePage<Project>("/projects");
  const { shown, open, close } = useDialog();
  const create = () =>
    open(<NewProjectDialog onCreated={({ id }) => go("projects", id)} onClose={close} />);
  return (
    <div class="page stack">
      <Heading trail={[]} title={t.projects}>
        <a class="button" href={trashHref}>
          <Trash2 size={18} aria-hidden />
          {t.trash}
        </a>
        <Button kind="primary" icon={Plus} onClick={create}>
          {forms.newProject}
        </Button>
      </Heading>
      <Loaded resource={page}>
        {({ items }) => (
          <div class="shelf">
            {items.map((project) => (
              <ProjectCard key={project.id} project={project} />
            ))}
            {!items.length && <p class="empty">{t.noProjects}</p>}
          </div>
        )}
      </Loaded>
      {pager}
      <Activity />
      {shown}
    </div>
  );
}

function ProjectCard({ project: { id, name, capture_mode, tasks, counts } }: { project: Project }) {
  return (
    <a class="card" href={projectHref(id)}>
      <header>
        <h2>{name}</h2>
        {status.value?.target?.project.id === id && <Badge tone="good">{t.target}</Badge>}
      </header>
      <small>{CAPTURE_MODES[capture_mode]}</small>
      <p>
        {[t.tasks(tasks), PHRASES.episodes(counts.episodes), clock(counts.seconds)].join(" · ")}
      </p>
      <StateCounts counts={counts} />
    </a>
  );
}
