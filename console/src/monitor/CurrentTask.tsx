import { explainFlag, flagTitle } from "../catalog/flags";
import { TaskProgress } from "../catalog/TaskProgress";
import { UsedBadge } from "../catalog/usage";
import { clock } from "../core/format";
import { t } from "../core/language";
import type { Status } from "../core/live";
import type { Schema } from "../core/schema";
import { Badge } from "../ui/Badge";
import { Card } from "../ui/Card";

export function CurrentTask({ target }: Pick<Status, "target">) {
  const met = target?.task.target_reached && <Badge tone="good">{t("Target met")}</Badge>;
  return (
    <Card title={t("Current task episodes")} class="task" aside={met}>
      {target ? (
        <TaskProgress task={target.task} />
      ) : (
        <p class="muted">{t("No task is selected.")}</p>
      )}
      {target?.last_episode ? (
        <LastEpisode episode={target.last_episode} />
      ) : (
        <small class="clipped">{target?.task.instruction}</small>
      )}
    </Card>
  );
}

function LastEpisode({ episode }: { episode: Schema<"Episode"> }) {
  return (
    <p
      class="row spread"
      title={episode.flags
        .map((flag) => `${flagTitle(flag)}: ${explainFlag(flag).text}`)
        .join("\n")}
    >
      <small>
        {t("Last: #{number}", { number: episode.number })} · {clock(episode.duration_s)}
      </small>
      <span class="badges">
        {episode.state !== "discarded" && <UsedBadge {...episode} />}
        <Verdict episode={episode} />
      </span>
    </p>
  );
}

function Verdict({ episode }: { episode: Schema<"Episode"> }) {
  if (episode.state === "discarded") return <Badge tone="bad">{t("Discarded")}</Badge>;
  if (episode.flags.length) return <Badge tone="warn">{t("Data suspect")}</Badge>;
  return <Badge tone="good">{t("Saved")}</Badge>;
}
