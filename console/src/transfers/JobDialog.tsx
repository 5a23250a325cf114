import { Download } from "lucide-preact";
import { PlacementWords } from "../arm/PlacementWords";
import { episodeCount } from "../catalog/names";
import { datasetFor, formatName, inJointsOf } from "../catalog/trainers";
import { usedOf } from "../catalog/usage";
import { api, apiUrl } from "../core/api";
import { bytes, clock, percent } from "../core/format";
import { t } from "../core/language";
import { connected } from "../core/live";
import { nameIn } from "../core/names";
import { Badge, Notice, type Tone } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { Facts } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { Explained, explain, Failure } from "../ui/Explained";
import { Progress } from "../ui/Progress";
import { episodesOf, isUnderWay, type Job, jobKinds, namesIn, taskOf, timeOf } from "./jobs";
import { TrainingCommand } from "./TrainingCommand";

const jobStates = () => ({
  queued: t("Waiting"),
  running: t("Running"),
  done: t("Done"),
  failed: t("Failed"),
  cancelled: t("Cancelled"),
});

const stageNames = () => ({
  placing: t("Placing the arm"),
  checking: t("Checking"),
  transcoding: t("Transcoding"),
  writing: t("Writing"),
  connecting: t("Connecting"),
  reconnecting: t("Reconnecting"),
  uploading: t("Uploading"),
  rate_limited: t("Waiting: the destination limits how often it takes uploads"),
  removing: t("Removing outdated files"),
  renaming: t("Renaming files at the destination"),
  downloading: t("Downloading"),
  archiving: t("Archiving"),
});

const TASKS_IN_SIGHT = 3;
const EXPORT_STAGES = ["checking", "transcoding", "writing"] as const;

const TONES: Record<Job["state"], Tone> = {
  queued: "neutral",
  running: "info",
  done: "good",
  failed: "bad",
  cancelled: "neutral",
};

export function JobDialog({ job, onClose }: { job: Job; onClose: () => void }) {
  return (
    <Dialog wide={!!job.training_command} title={jobKinds()[job.kind]} onClose={onClose}>
      <p class="row">
        <JobBadge job={job} />
        {job.trainer && <b>{datasetFor(job.trainer)}</b>}
        <JobArm job={job} />
        {outcomeOf(job)}
      </p>
      <Subject job={job} />
      {isUnderWay(job) ? <UnderWay job={job} /> : <Outcome job={job} />}
      {job.notices.length > 0 && (
        <details>
          <summary>{t("Notices ({count})", { count: job.notices.length })}</summary>
          {job.notices.map((notice) => (
            <p key={notice.message} class="finding">
              <Explained {...explain(notice, namesIn(job))} />
            </p>
          ))}
        </details>
      )}
      <TrainingCommand job={job} />
    </Dialog>
  );
}

function Subject({ job: { tasks, created_at, ended_at } }: { job: Job }) {
  const times = [
    t("Started {time}", { time: timeOf(created_at) }),
    ended_at && t("ended {time}", { time: timeOf(ended_at) }),
  ];
  const lines = tasks.map((task) => (
    <p key={task.id} class="prose">
      <b>{taskOf(task)}</b> · {episodesOf(task)}
    </p>
  ));
  return (
    <div>
      {tasks.length > TASKS_IN_SIGHT ? (
        <details>
          <summary>{t("Tasks ({count})", { count: tasks.length })}</summary>
          {lines}
        </details>
      ) : (
        lines
      )}
      <small>{times.filter(Boolean).join(" · ")}</small>
    </div>
  );
}

function UnderWay({ job }: { job: Job }) {
  const step = job.stage === "placing" ? "checking" : job.stage;
  return (
    <>
      {job.kind === "export" && (
        <ol class="stages">
          {EXPORT_STAGES.map((stage) => (
            <li key={stage} aria-current={stage === step && "step"}>
              {stageNames()[stage]}
            </li>
          ))}
        </ol>
      )}
      <JobProgress job={job} />
      {!connected.value ? (
        <Notice tone="warn">
          {t("The backpack does not answer. This shows what became of the job once it is back.")}
        </Notice>
      ) : (
        job.restarts > 0 && <Notice>{t("The backpack restarted, and the job carries on.")}</Notice>
      )}
      <small>{t("It carries on if you close this, or the browser.")}</small>
      <Button disabled={!connected.value} onClick={() => api.post(`/jobs/${job.id}/cancel`)}>
        {t("Cancel the job")}
      </Button>
    </>
  );
}

function Outcome({ job }: { job: Job }) {
  const { error, summary, locations } = job;
  return (
    <>
      <Failure problem={error} names={namesIn(job)} />
      {job.kind === "export" && job.state === "done" && !job.download && (
        <Notice tone="warn">{t("The download has expired. Export again.")}</Notice>
      )}
      <DownloadLink job={job} />
      {summary && (
        <Facts
          rows={[
            [t("Format"), formatName(summary.format)],
            [
              t("Used of the takes"),
              usedOf(sumOf(summary.takes, "used_s"), sumOf(summary.takes, "duration_s")),
            ],
            [t("Episodes in the dataset"), summary.episode_ids.length.toLocaleString("en")],
            ...(summary.held_out_takes
              ? [[t("Takes held out for validation"), summary.held_out_takes] as [string, number]]
              : []),
            [t("Duration"), clock(summary.duration_s)],
            [t("Rows"), summary.frames.toLocaleString("en")],
            [t("Rows that bridge a short gap"), summary.invalid_frames.toLocaleString("en")],
            [t("Cameras"), summary.cameras.length],
            [t("Size"), bytes(summary.size_bytes)],
          ]}
        />
      )}
      {summary && <CutTakes takes={summary.takes} />}
      {summary?.arm && (
        <details>
          <summary>{t("Placement")}</summary>
          <PlacementWords {...summary.arm} />
        </details>
      )}
      {locations.length > 0 && <Facts rows={[[t("Location"), locations.join(", ")]]} />}
    </>
  );
}

type Take = NonNullable<Job["summary"]>["takes"][number];

function sumOf(takes: Take[], key: "used_s" | "duration_s"): number {
  return takes.reduce((sum, take) => sum + take[key], 0);
}

function CutTakes({ takes }: { takes: Take[] }) {
  const cut = takes.filter((take) => take.used_s < take.duration_s);
  if (!cut.length) return null;
  return (
    <details>
      <summary>{t("Takes used in part ({count})", { count: cut.length })}</summary>
      <Facts rows={cut.map((take) => [take.label, usedOf(take.used_s, take.duration_s)])} />
    </details>
  );
}

/** How many episodes it has dealt with, and what became of them. */
export function outcomeOf({ kind, episodes, changes, state }: Job): string {
  if (!episodes) return state === "done" ? nothingToDo()[kind] : "";
  if (changes) return t("{added} added, {updated} updated, {removed} removed", changes);
  const amount = { episodes: episodeCount(episodes) };
  if (kind === "archive") return t("{episodes} archived", amount);
  return kind === "restore" ? t("{episodes} restored", amount) : amount.episodes;
}

const nothingToDo = () => ({
  export: episodeCount(0),
  upload: t("Already up to date"),
  archive: t("Nothing was left to archive"),
  restore: t("It is already on the backpack"),
});

export function JobBadge({ job }: { job: Job }) {
  return <Badge tone={TONES[job.state]}>{jobStates()[job.state]}</Badge>;
}

export function JobArm({ job: { robot } }: { job: Job }) {
  return robot ? <span class="badge info joints-of">{inJointsOf(robot)}</span> : null;
}

export function JobProgress({
  job: { stage, progress, seconds_left, resumes_in_s },
}: {
  job: Job;
}) {
  const name = stage ? (nameIn(stageNames(), stage) ?? jobStates().running) : t("Waiting");
  const left =
    resumes_in_s !== null
      ? t("carries on in {time}", { time: clock(Math.ceil(resumes_in_s)) })
      : seconds_left !== null && t("about {time} left", { time: clock(Math.ceil(seconds_left)) });
  return (
    <span class="job-progress">
      <small>{[name, percent(progress), left].filter(Boolean).join(" · ")}</small>
      <Progress label={name} share={progress} />
    </span>
  );
}

export function DownloadLink({ job }: { job: Job }) {
  if (!job.download) return null;
  return (
    <LinkButton kind="primary" icon={Download} href={apiUrl(`/jobs/${job.id}/download`)} download>
      {t("Download")}
    </LinkButton>
  );
}
