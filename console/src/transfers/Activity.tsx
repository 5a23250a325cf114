import { useState } from "preact/hooks";
import { episodeCount } from "../catalog/names";
import { clock } from "../core/format";
import { t } from "../core/language";
import { status } from "../core/live";
import type { Schema } from "../core/schema";
import { Lamp } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { explain } from "../ui/Explained";
import { DownloadLink, JobArm, JobBadge, JobDialog, JobProgress, outcomeOf } from "./JobDialog";
import {
  isUnderWay,
  type Job,
  jobKinds,
  namesIn,
  openJob,
  subjectOf,
  timeOf,
  useJobs,
} from "./jobs";
import "./transfers.css";

const RECENT_JOBS = 2;

/** Background work, of one task or of all: the preparation queue, the jobs, and the open job. */
export function Activity({ taskId }: { taskId?: string }) {
  const { jobs, forgotten } = useJobs();
  const [all, setAll] = useState(false);
  // A job whose record was damaged names no task, and may have been this one's.
  const ours = jobs.filter(({ task_ids: ids }) => !taskId || !ids.length || ids.includes(taskId));
  const shown = ours.filter((job, place) => all || place < RECENT_JOBS || isUnderWay(job));
  const opened = jobs.find(({ id }) => id === openJob.value);
  const close = () => (openJob.value = "");
  return (
    <>
      <Card
        title={t("Background work")}
        class="activity"
        aside={status.value && <Preparation {...status.value.preparation} />}
      >
        {shown.map((job) => (
          <JobRow key={job.id} job={job} />
        ))}
        {shown.length < ours.length && (
          <Button kind="quiet" onClick={() => setAll(true)}>
            {t("Show {count} earlier", { count: ours.length - shown.length })}
          </Button>
        )}
      </Card>
      {opened && <JobDialog job={opened} onClose={close} />}
      {forgotten && (
        <Dialog title={t("Background work")} onClose={close}>
          <p>
            {t(
              "The backpack no longer knows this job: it keeps the last 50 of each kind. Start it again if you still need it.",
            )}
          </p>
        </Dialog>
      )}
    </>
  );
}

function Preparation({ waiting, seconds_left, paused }: Schema<"PreparationStatus">) {
  if (!waiting) return <Lamp tone="good">{t("Nothing waits to be prepared")}</Lamp>;
  const left = seconds_left !== null && t("about {time} left", { time: clock(seconds_left) });
  const parts = [
    t("Preparing {episodes}", { episodes: episodeCount(waiting) }),
    left,
    paused && t("paused for a take or an export"),
  ];
  return <Lamp tone={paused ? "neutral" : "info"}>{parts.filter(Boolean).join(" · ")}</Lamp>;
}

function JobRow({ job }: { job: Job }) {
  const outcome = job.error ? explain(job.error, namesIn(job)).text : outcomeOf(job);
  return (
    <div class="job">
      <button type="button" onClick={() => (openJob.value = job.id)}>
        <b>{jobKinds()[job.kind]}</b>
        <JobBadge job={job} />
        <JobArm job={job} />
        <span class="prose">{subjectOf(job)}</span>
        <small>{timeOf(job.created_at)}</small>
        {isUnderWay(job) ? <JobProgress job={job} /> : <small class="clipped">{outcome}</small>}
      </button>
      <DownloadLink job={job} />
    </div>
  );
}
