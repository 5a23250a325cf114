import { Pencil, Plus, RefreshCw, Trash2 } from "lucide-preact";
import type { Project } from "../catalog/links";
import { episodeCount } from "../catalog/names";
import { api } from "../core/api";
import { said, t } from "../core/language";
import { sentences } from "../core/reasons";
import { href, withParameters } from "../core/router";
import { Lamp, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Progress } from "../ui/Progress";
import { useDialog } from "../ui/useDialog";
import { ArmNotices } from "./ArmNotices";
import { armPath, type TargetArm, useTargetArm } from "./arms";
import { PlacementWords } from "./PlacementWords";
import { TargetArmDialog } from "./TargetArmDialog";

const UNFOLLOWED = new URLSearchParams({ flag: "robot_cannot_follow" });

/** For a handheld project. */
export function TargetArmCard({ project }: { project: Project }) {
  const resource = useTargetArm(project);
  const { value: arm, reload } = resource;
  const { shown, open, close } = useDialog();
  const path = armPath(project.id);

  const edit = () =>
    open(
      <TargetArmDialog projectId={project.id} arm={arm ?? null} onSaved={reload} onClose={close} />,
    );

  function confirm(title: string, warning: string, label: string, send: () => Promise<void>) {
    const action = { label, run: () => send().then(reload), danger: true };
    open(
      <Dialog title={title} action={action} onClose={close}>
        <p>{warning}</p>
      </Dialog>,
    );
  }

  const remove = () =>
    confirm(
      t("Remove the target arm"),
      t("Its placement is lost, and the takes lose its flag. The recordings stay as they are."),
      t("Remove"),
      () => api.delete(path),
    );
  const placeAgain = () =>
    confirm(
      t("Propose the placement again"),
      t(
        "The bases may move, and every take is judged again. If somebody has bolted an arm by the present placement, they may have to move it. This cannot be undone.",
      ),
      t("Propose again"),
      () => api.post(`${path}/placement`),
    );

  const buttons = arm && (
    <div class="row">
      <Button icon={Pencil} label={t("Change the target arm")} onClick={edit} />
      <Button icon={Trash2} label={t("Remove the target arm")} onClick={remove} />
    </div>
  );
  return (
    <>
      <Card title={t("Target arm")} class="target-arm" aside={buttons}>
        <Loaded resource={resource}>
          {(arm) =>
            arm ? (
              <Named project={project} arm={arm} onPlaceAgain={placeAgain} />
            ) : (
              <div class="row spread">
                <p class="muted">
                  {t("Name the arm that is to repeat the takes, and hear at once if it cannot.")}
                </p>
                <Button icon={Plus} onClick={edit}>
                  {t("Name the arm")}
                </Button>
              </div>
            )
          }
        </Loaded>
      </Card>
      {shown}
    </>
  );
}

type Props = { project: Project; arm: TargetArm };

function Named({ project, arm, onPlaceAgain }: Props & { onPlaceAgain: () => void }) {
  const { robot, placement, placing } = arm;
  const isSearched = Object.values(placement?.stands ?? {}).some(({ searched }) => searched);
  return (
    <>
      <h3>{robot.name}</h3>
      <ArmNotices notices={[...robot.notices, ...arm.notices]} />
      {placement && <Verdicts project={project} arm={arm} />}
      {placing && <Lamp tone="info">{t("Proposing a placement…")}</Lamp>}
      {!placement && !placing && <Notice>{t("No placement yet: record a take.")}</Notice>}
      {placement && (
        <>
          <PlacementWords placement={placement} words={arm.placement_words} />
          <div class="row spread origin">
            <p>
              {isSearched
                ? originOf(placement.takes, arm.fixed)
                : t("The bases were given by hand.")}
            </p>
            {placement.takes > 0 && (
              <Button icon={RefreshCw} disabled={placing} onClick={onPlaceAgain}>
                {t("Propose again")}
              </Button>
            )}
          </div>
        </>
      )}
      <small>{said(arm.not_checked)}</small>
    </>
  );
}

function originOf(takes: number, fixed: boolean): string {
  return sentences(
    t.plural("The placement is from {count} take.", "The placement is from {count} takes.", takes),
    fixed
      ? t("It stays as it is.")
      : t("It may still move with the next takes, so bolt nothing by it yet."),
  );
}

function Verdicts({ project, arm }: Props) {
  const { judged, not_judged: unchecked, waiting, cannot_follow: tasks } = arm;
  const unfollowed = tasks.reduce((sum, { episodes }) => sum + episodes, 0);
  const progress = t("Judging the takes: {judged} of {all}", { judged, all: judged + waiting });
  return (
    <div>
      {waiting > 0 && (
        <p class="job-progress">
          <small>{progress}</small>
          <Progress label={progress} share={judged / (judged + waiting)} />
        </p>
      )}
      {unfollowed > 0 ? (
        <Lamp tone="warn">
          {t.plural(
            "The arm cannot follow {count} take",
            "The arm cannot follow {count} takes",
            unfollowed,
          )}
        </Lamp>
      ) : (
        judged > 0 &&
        !waiting && (
          <Lamp tone="good">
            {t("The arm can follow every take that was judged ({judged})", { judged })}
          </Lamp>
        )
      )}
      {tasks.map(({ task_id, task_name, episodes }) => (
        <a key={task_id} href={withParameters(href("projects", project.id, task_id), UNFOLLOWED)}>
          {task_name} · {episodeCount(episodes)}
        </a>
      ))}
      {unchecked > 0 && (
        <Lamp tone="warn">
          {t.plural(
            "{count} take could not be checked; its playback says why",
            "{count} takes could not be checked; their playback says why",
            unchecked,
          )}
        </Lamp>
      )}
    </div>
  );
}
