import { useState } from "preact/hooks";
import { episodeName } from "../catalog/names";
import { TaskProgress } from "../catalog/TaskProgress";
import { UsedBadge } from "../catalog/usage";
import { clock } from "../core/format";
import { t } from "../core/language";
import type { Status } from "../core/live";
import type { Robot } from "../core/names";
import { discardText, flagText, flagTitle } from "../core/reasons";
import type { Schema } from "../core/schema";
import { Badge, Notice } from "../ui/Badge";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";

export function CurrentTask({ target }: Pick<Status, "target">) {
  const met = target?.task.target_reached && <Badge tone="good">{t("Target met")}</Badge>;
  return (
    <Card title={t("Current task episodes")} class="task" aside={met}>
      {target ? (
        <TaskProgress task={target.task} />
      ) : (
        <p class="muted">{t("No task is selected.")}</p>
      )}
      {target?.last_episode && (
        <LastEpisode episode={target.last_episode} robot={target.project.settings.robot} />
      )}
    </Card>
  );
}

type Props = { episode: Schema<"Episode">; robot: Robot };

function LastEpisode({ episode, robot }: Props) {
  const discard = episode.state === "discarded" && episode.discard;
  return (
    <div class="last">
      <p class="row spread">
        <small>
          {t("Last: #{number}", { number: episode.number })} · {clock(episode.duration_s)}
        </small>
        <span class="badges">
          {!discard && <UsedBadge {...episode} />}
          <Verdict episode={episode} />
        </span>
      </p>
      {discard ? <small>{discardText(discard)}</small> : <Flags {...{ episode, robot }} />}
    </div>
  );
}

/** Each kind of flag once, with all its streams. A tap gives the figures, and what to do. */
function Flags({ episode: { flags, number }, robot }: Props) {
  const [open, setOpen] = useState(false);
  if (!flags.length) return null;
  const kinds = new Map<string, Schema<"Flag">>();
  for (const flag of flags) {
    const streams = [kinds.get(flag.code)?.stream, flag.stream].join().split(",").filter(Boolean);
    kinds.set(flag.code, { ...flag, stream: [...new Set(streams)].join() });
  }
  return (
    <>
      <button type="button" class="flags" onClick={() => setOpen(true)}>
        {[...kinds.values()].map((flag) => (
          <span key={flag.code}>{flagTitle(flag, robot)}</span>
        ))}
        <u>{t("What to do")}</u>
      </button>
      {open && (
        <Dialog title={episodeName(number)} onClose={() => setOpen(false)}>
          {flags.map((flag) => (
            <Notice key={flag.detail} tone="warn">
              <div>
                <b>{flagTitle(flag, robot)}</b>
                <p>{flagText(flag)}</p>
              </div>
            </Notice>
          ))}
        </Dialog>
      )}
    </>
  );
}

function Verdict({ episode }: { episode: Schema<"Episode"> }) {
  if (episode.state === "discarded") return <Badge tone="bad">{t("Discarded")}</Badge>;
  if (episode.flags.length) return <Badge tone="warn">{t("Data suspect")}</Badge>;
  return <Badge tone="good">{t("Saved")}</Badge>;
}
