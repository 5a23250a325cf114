import { Download } from "lucide-preact";
import { PHRASES } from "../catalog/episodeWords";
import { usedOf } from "../catalog/usage";
import { api, apiUrl } from "../core/api";
import { bytes, clock, percent } from "../core/format";
import { Explained } from "../problems/Explained";
import { explain, forConsole, phraseOr } from "../problems/explain";
import { Badge, Notice, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Facts } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { Progress } from "../ui/Progress";
import { isUnderWay, type Job } from "./jobs";
import { JOB_KINDS, JOB_STATES, STAGES, t } from "./words";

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
    <Dialog title={JOB_KINDS[job.kind]} onClose={onClose}>
      <p class="row">
        <JobBadge job={job} />
        {(job.episodes > 0 || job.state === "done") && PHRASES.episodes(job.episodes)}
      </p>
      {isUnderWay(job) ? <UnderWay job={job} /> : <Outcome job={job} />}
      {job.notices.length > 0 && (
        <details>
          <summary>{t.notices(job.notices.length)}</summary>
          {job.notices.map((notice) => (
            <p key={notice.message} class="finding">
              <Explained {...explain(notice)} />
            </p>
          ))}
        </details>
      )}
    </Dialog>
  );
}

function UnderWay({ job }: { job: Job }) {
  return (
    <>
      {job.kind === "export" && (
        <ol class="stages">
          {EXPORT_STAGES.map((stage) => (
            <li key={stage} aria-current={stage === job.stage && "step"}>
              {STAGES[stage]}
            </li>
          ))}
        </ol>
      )}
      <JobProgress job={job} />
      <small>{t.carriesOn}</small>
      <Button onClick={() => api.post(`/jobs/${job.id}/cancel`)}>{t.cancelJob}</Button>
    </>
  );
}

function Outcome({ job }: { job: Job }) {
  const { error, summary, locations } = job;
  return (
    <>
      {error && (
        <Notice tone="bad">
          <Explained {...explain(error)} />
        </Notice>
      )}
      {summary && (
        <Facts
          rows={[
            [t.format, summary.format],
            [
              t.usedOfTakes,
              usedOf(sumOf(summary.takes, "used_s"), sumOf(summary.takes, "duration_s")),
            ],
            [t.datasetEpisodes, summary.episode_ids.length.toLocaleString("en")],
            [t.duration, clock(summary.duration_s)],
            [t.rows, summary.frames.toLocaleString("en")],
            [t.invalidRows, summary.invalid_frames.toLocaleString("en")],
            [t.cameras, summary.cameras.length],
            [t.size, bytes(summary.size_bytes)],
          ]}
        />
      )}
      {summary && <CutTakes takes={summary.takes} />}
      {locations.length > 0 && <Facts rows={[[t.location, locations.join(", ")]]} />}
      {summary && !job.download && <Notice tone="warn">{t.expired}</Notice>}
      <DownloadLink job={job} />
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
      <summary>{t.cutTakes(cut.length)}</summary>
      <Facts
        rows={cut.map((take) => [forConsole(take.label), usedOf(take.used_s, take.duration_s)])}
      />
    </details>
  );
}

export function JobBadge({ job }: { job: Job }) {
  return <Badge tone={TONES[job.state]}>{JOB_STATES[job.state]}</Badge>;
}

export function JobProgress({
  job: { stage, progress, seconds_left, resumes_in_s },
}: {
  job: Job;
}) {
  const name = stage ? phraseOr(STAGES, stage, stage) : JOB_STATES.queued;
  const left =
    resumes_in_s !== null
      ? t.resumesIn(clock(Math.ceil(resumes_in_s)))
      : seconds_left !== null && PHRASES.timeLeft(clock(Math.ceil(seconds_left)));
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
    <a class="button primary" href={apiUrl(`/jobs/${job.id}/download`)} download>
      <Download size={18} aria-hidden />
      {t.download}
    </a>
  );
}
