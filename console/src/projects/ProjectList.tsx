import { Plus, Trash2 } from "lucide-preact";
import { type Project, projectHref, trashHref } from "../catalog/links";
import { NewProjectDialog } from "../catalog/NewProjectDialog";
import { episodeCount } from "../catalog/names";
import { clock } from "../core/format";
import { t } from "../core/language";
import { status } from "../core/live";
import { captureModes } from "../core/names";
import { go } from "../core/router";
import { Activity } from "../transfers/Activity";
import { Badge } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { Heading } from "../ui/Heading";
import { Loaded } from "../ui/Loaded";
import { useDialog } from "../ui/useDialog";
import { StateCounts } from "./Counts";
import { usePage } from "./usePage";

export function ProjectList() {
  const { page, pager } = usePage<Project>("/projects");
  const { shown, open, close } = useDialog();
  const create = () =>
    open(<NewProjectDialog onCreated={({ id }) => go("projects", id)} onClose={close} />);
  return (
    <div class="page stack">
      <Heading trail={[]} title={t("Projects")}>
        <LinkButton icon={Trash2} href={trashHref}>
          {t("Trash")}
        </LinkButton>
        <Button kind="primary" icon={Plus} onClick={create}>
          {t("New project")}
        </Button>
      </Heading>
      <Loaded resource={page}>
        {({ items }) => (
          <div class="cards">
            {items.map((project) => (
              <ProjectCard key={project.id} project={project} />
            ))}
            {!items.length && <p class="empty">{t("There is no project yet.")}</p>}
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
        {status.value?.target?.project.id === id && (
          <Badge tone="good">{t("Recording target")}</Badge>
        )}
      </header>
      <small>{captureModes()[capture_mode]}</small>
      <p>
        {[
          t.plural("{count} task", "{count} tasks", tasks),
          episodeCount(counts.episodes),
          clock(counts.seconds),
        ].join(" · ")}
      </p>
      <StateCounts counts={counts} />
    </a>
  );
}
