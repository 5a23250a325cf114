import { ArmFields } from "../arm/ArmFields";
import { useBuiltInArms } from "../arm/arms";
import { URDF, withArm } from "../arm/form";
import type { Project } from "../catalog/links";
import { t } from "../core/language";
import { Failure } from "../ui/Explained";
import { ChoiceField, optionsOf, SelectField } from "../ui/fields";
import type { Dataset } from "./dataset";
import { PROJECTS_OWN } from "./space";

const spaceNames = () => ({ poses: t("The hands' poses"), joints: t("An arm's joints") });

type Props = { project: Project; dataset: Dataset };

/** The second question of an export or an upload. A robot's own takes have their joints already. */
export function SpaceChoice({ project, dataset }: Props) {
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
      {space.joints && <ArmChoice project={project} dataset={dataset} />}
    </>
  );
}

function ArmChoice({ project: { target_arm: name }, dataset: { space, armProblem } }: Props) {
  const { form, setForm, target } = space;
  const builtIn = useBuiltInArms();
  const isOwn = form.arm === PROJECTS_OWN;
  const own =
    name === null ? [] : [[PROJECTS_OWN, t("{name}, as in the project", { name })] as const];
  const blank = form.arm ? [] : [["", t("Choose…")] as const];

  function hint(): string | undefined {
    if (!isOwn) return t("The pre-check searches for a placement that suits these takes.");
    if (!target.value) return undefined;
    if (!target.value.placement)
      return t("The project has no placement yet, so the pre-check searches for one.");
    return target.value.fixed
      ? t("With the project's placement.")
      : t("With the project's placement, which may still move with the next takes.");
  }

  return (
    <>
      <SelectField
        label={t("Arm")}
        hint={hint()}
        options={[...own, ...blank, ...builtIn, [URDF, t("From a URDF file")]]}
        value={form.arm}
        onChange={(chosen) => setForm(withArm(form, chosen))}
      />
      {isOwn && <Failure problem={target.error ?? armProblem} />}
      {!isOwn && form.arm && (
        <ArmFields form={form} onChange={setForm} placement={target.value?.placement}>
          <Failure problem={armProblem} />
        </ArmFields>
      )}
    </>
  );
}
