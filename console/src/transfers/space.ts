/** Whether a dataset holds the hands' poses or an arm's joints, and which arm's. */

import { useState } from "preact/hooks";
import { type TargetArm, useTargetArm } from "../arm/arms";
import { type ArmForm, type ArmOptions, blankForm, NO_ARM, readForm } from "../arm/form";
import type { Project } from "../catalog/links";

/** In place of a built-in arm's id. */
export const PROJECTS_OWN = "project";

function ownOptions(arm: TargetArm | null | undefined, placed: boolean): ArmOptions {
  if (!arm) return NO_ARM;
  return placed ? (arm.export_options ?? arm.options) : { ...arm.options, base: {}, posture: {} };
}

/** Nothing is remembered, so the project's placement is always its present one. */
export function useSpace(project: Project, takesArms: boolean) {
  const [wanted, setJoints] = useState(false);
  const [typed, setForm] = useState<ArmForm>();
  const [placed, setPlaced] = useState(true);
  const form = typed ?? blankForm(project.target_arm === null ? "" : PROJECTS_OWN);
  const target = useTargetArm(project);
  const joints = wanted && takesArms;
  const { options, advice } =
    form.arm === PROJECTS_OWN
      ? { options: ownOptions(target.value, placed), advice: {} }
      : readForm(form);
  const unfinished = joints && (!options.robot || Object.keys(advice).length > 0);
  const arm = joints && !unfinished ? options : NO_ARM;
  const usesPlacement = arm === target.value?.export_options;
  return {
    ...{ joints, setJoints, takesArms, form, setForm, unfinished, arm },
    ...{ target, usesPlacement, setPlaced },
  };
}
