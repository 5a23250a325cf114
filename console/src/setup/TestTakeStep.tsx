import { Play, RotateCcw } from "lucide-preact";
import { type Episode, episodeHref, type Task } from "../catalog/links";
import { t } from "../core/language";
import { betweenTakes, liveRobot, type PageProps } from "../core/live";
import { discardAdvice, discardText, flagText, flagTitle, sentences } from "../core/reasons";
import { Checklist, ThisTake } from "../monitor/Checklist";
import { Controls } from "../monitor/Controls";
import { Notice } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { goToStep, progress } from "./progress";

const again = () => goToStep("test_take");

export function TestTakeStep({ status }: PageProps) {
  const { target, recording } = status;
  if (!target) {
    return (
      <Notice tone="warn">
        {t("A test take needs a task, whose settings it tries out.")}
        <Button onClick={() => goToStep("task")}>{t("First task")}</Button>
      </Notice>
    );
  }
  if (target.task.id !== progress.value?.test_task_id) {
    return (
      <Notice tone="warn">
        {t("Task {name} is selected, so a take would now be a real one.", {
          name: target.task.name,
        })}
        <Button onClick={again}>{t("Make it a test")}</Button>
      </Notice>
    );
  }
  const { task, last_episode: last } = target;
  const isDone = betweenTakes.value && task.target_reached;
  return (
    <>
      <p>
        {t(
          "Put on the headset. Hold the right gripper's button to start, and the left one's to stop. The take goes into the project “{project}” and is marked as failed, so exports leave it out.",
          { project: target.project.name },
        )}
      </p>
      {last && betweenTakes.value && (isDone || last.discard) && <Verdict episode={last} />}
      {last && isDone ? (
        <WaysOn task={task} episode={last} />
      ) : (
        <>
          <Controls status={status} />
          {recording ? <ThisTake recording={recording} /> : <Checklist gates={status.gates} />}
        </>
      )}
    </>
  );
}

function Verdict({ episode: { discard, flags, duration_s } }: { episode: Episode }) {
  if (discard) {
    return <Notice tone="bad">{sentences(discardText(discard), discardAdvice(discard))}</Notice>;
  }
  const seconds = duration_s.toFixed(1);
  return (
    <>
      <Notice tone={flags.length ? "warn" : "good"}>
        {flags.length
          ? t("The take of {seconds} s is suspect. Mend this before you collect:", { seconds })
          : t("The take of {seconds} s passed every check. The rig is ready.", { seconds })}
      </Notice>
      {flags.map((flag) => (
        <p key={flag.code + flag.stream}>
          <b>{flagTitle(flag, liveRobot.value)}</b>
          <br />
          {flagText(flag)}
        </p>
      ))}
    </>
  );
}

function WaysOn({ task, episode }: { task: Task; episode: Episode }) {
  return (
    <div class="row">
      <LinkButton icon={Play} href={episodeHref(task, episode.id)}>
        {t("Watch it")}
      </LinkButton>
      <Button icon={RotateCcw} onClick={again}>
        {t("Another test take")}
      </Button>
    </div>
  );
}
