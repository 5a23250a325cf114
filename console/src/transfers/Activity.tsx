import { useState } from "preact/hooks";
import { PHRASES } from "../catalog/episodeWords";
import { clock } from "../core/format";
import { status } from "../core/live";
import type { Schema } from "../core/schema";
import { explain } from "../problems/explain";
import { Lamp } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { DownloadLink, JobBadge, JobDialog, JobProgress } from "./JobDialog";
import { isUnderWay, type Job, openJob, useJobs } from "./jobs";
import { JOB_KINDS, t } from "./words";
import "./transfers.css";

const RECENT_JOBS = 2;

/** Background work, of one task or of all: the preparation queue, the jobs, and the open job. */
export function Activity({ taskId }: { taskId?: string }) {
  const { jobs, forgotten } = useJobs();
  const [all, setAll] = useState(false);
  const ours = jobs.filter((job) => !taskId || job.task_ids.includes(taskId));
  const shown = ours.filter((job, place) => all || place < RECENT_JOBS || isUnderWay(job));
  const opened = jobs.find(({ id }) => id === openJob.value);
  const close = () => (openJob.value = "");
  return (
    <>
      <Card
        title={t.activity}
        class="activity"
        aside={status.value && <Preparation {...status.value.preparation} />}
      >
        {shown.map((job) => (
          <JobRow key={job.id} job={job} />
        ))}
        {shown.length < ours.length && (
          <Button kind="quiet" onClick={() => setAll(true)}>
            {t.earlierJobs(ours.length - shown.length)}
          </Button>
        )}
      </Card>
      {opened && <JobDialog job={opened} onClose={close} />}
      {forgotten && (
        <Dialog title={t.activity} onClose={close}>
          <p>{t.forgotten}</p>
        </Dialog>
      )}
    </>
  );
}

function Preparation({ waiting, seconds_left, paused }: Schema<"PreparationStatus">) {
  if (!waiting) return <Lamp tone="good">{t.nothingToPrepare}</Lamp>;
  const left = seconds_left !== null && PHRASES.timeLeft(clock(seconds_left));
  const parts = [t.preparing(PHRASES.episodes(waiting)), left, paused && t.paused];
  return <Lamp tone={paused ? "neutral" : "info"}>{parts.filter(Boolean).join(" · ")}</Lamp>;
}

function JobRow({ job }: { job: Job }) {
  const outcome =
    job.download ?? (job.error && explain(job.error).text) ?? job.locations.join(", ");
  return (
    <div class="job">
      <button type="button" onClick={() => (openJob.value = job.id)}>
        <b>{JOB_KINDS[job.kind]}</b>
        <JobBadge job={job} />
        {isUnderWay(job) ? (
          <JobProgress job={job} />
        ) : (
          <small class="clipped">
            {[PHRASES.episodes(job.episodes), outcome].filter(Boolean).join(" · ")}
          </small>
        )}
      </button>
      <DownloadLink job={job} />
    </div>
  );
}
