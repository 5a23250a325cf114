import { clock } from "../core/format";
import { words } from "../core/language";
import type { Schema } from "../core/schema";
import { Progress } from "../ui/Progress";
import "./catalog.css";

const t = words({
  episodes: ["Episodes", "条数"],
  duration: ["Duration", "时长"],
});

/** The cumulative count and duration, each with a bar where it has a target. */
export function TaskProgress({ task }: { task: Schema<"Task"> }) {
  const targetS = task.target_minutes && task.target_minutes * 60;
  return (
    <div class="tallies">
      <Tally name={t.episodes} done={task.episodes} target={task.target_episodes} show={String} />
      <Tally name={t.duration} done={task.seconds} target={targetS} show={clock} />
    </div>
  );
}

type Props = { name: string; done: number; target: number | null; show: (n: number) => string };

function Tally({ name, done, target, show }: Props) {
  return (
    <div class="tally">
      <small>{name}</small>{" "}
      <p>
        <b>{show(done)}</b>
        {target && ` / ${show(target)}`}
      </p>
      {target && (
        <Progress label={name} share={done / target} tone={done < target ? "info" : "good"} />
      )}
    </div>
  );
}
