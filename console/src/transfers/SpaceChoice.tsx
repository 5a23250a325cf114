import { ArmFields } from "../arm/ArmFields";
import { useBuiltInArms } from "../arm/arms";
import { URDF, withArm } from "../arm/form";
import type { Project } from "../catalog/links";
import { t } from "../core/language";
import { sentences } from "../core/reasons";
import { Failure } from "../ui/Explained";
import { ChoiceField, optionsOf, SelectField, Switch } from "../ui/fields";
import type { Dataset } from "./dataset";
import { PROJECTS_OWN } from "./space";

const spaceNames = () => ({ poses: t("The hands' poses"), joints: t("An arm's joints") });

type Props = { project: Project; dataset: Dataset; grows?: boolean };

/** The second question of an export or an upload. A robot's own takes have their joints already. */
export function SpaceChoice({ project, dataset, grows }: Props) {
  const { context, space, chooseSpace } = dataset;
  if (!context || context.settings.robot) return null;
  return (
    <>
      <ChoiceField
        label={t("States and actions")}
        hint={
          space.takesArms
            ? t(
                "Poses suit any arm, wherever it stands. Joints suit one arm that is bolted in a known place, and need no inverse kinematics on the robot.",
              )
            : t("This trainer takes only poses.")
        }
        disabled={!space.takesArms}
        options={optionsOf(spaceNames())}
        value={space.joints ? "joints" : "poses"}
        onChange={(chosen) => chooseSpace(chosen === "joints")}
      />
      {space.joints && <ArmChoice {...{ project, dataset, grows }} />}
    </>
  );
}

function placedHint(fixed: boolean, grows?: boolean): string {
  return sentences(
    !fixed && t("It may still move with the next takes, so bolt nothing by it yet."),
    grows && t("Turn this off to add to a dataset that was uploaded before it moved."),
  );
}

function ArmChoice({
  project: { target_arm: name },
  dataset: { space, armProblem },
  grows,
}: Props) {
  const { form, setForm, target } = space;
  const builtIn = useBuiltInArms();
  const isOwn = form.arm === PROJECTS_OWN;
  const own =
    name === null ? [] : [[PROJECTS_OWN, t("{name}, as in the project", { name })] as const];
  const blank = form.arm ? [] : [["", t("Choose…")] as const];

  const hasPlacement = isOwn && !!target.value?.placement;
  const searched = grows
    ? t(
        "A dataset that was uploaded before keeps its placement. For a new one, a placement is searched for.",
      )
    : t("A placement that suits these takes is searched for.");

  return (
    <>
      <SelectField
        label={t("Arm")}
        hint={hasPlacement || space.arm.base.left || space.arm.base.right ? undefined : searched}
        options={[...own, ...blank, ...builtIn, [URDF, t("From a URDF file")]]}
        value={form.arm}
        onChange={(chosen) => setForm(withArm(form, chosen))}
      />
      {hasPlacement && (
        <Switch
          label={t("Use the project's placement")}
          hint={space.usesPlacement ? placedHint(!!target.value?.fixed, grows) : searched}
          value={space.usesPlacement}
          onChange={space.setPlaced}
        />
      )}
      {isOwn && <Failure problem={target.error ?? armProblem} />}
      {!isOwn && form.arm && (
        <ArmFields form={form} onChange={setForm} placement={target.value?.placement}>
          <Failure problem={armProblem} />
        </ArmFields>
      )}
    </>
  );
}
