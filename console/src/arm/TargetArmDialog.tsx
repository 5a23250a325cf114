import { useState } from "preact/hooks";
import { api } from "../core/api";
import { t } from "../core/language";
import { Notice } from "../ui/Badge";
import { Dialog } from "../ui/Dialog";
import { SelectField } from "../ui/fields";
import { ArmFields } from "./ArmFields";
import { armPath, type TargetArm, useBuiltInArms } from "./arms";
import { blankForm, edited, formOf, NO_ARM, readForm, same, URDF, withArm } from "./form";

type Props = { projectId: string; arm: TargetArm | null; onSaved: () => void; onClose: () => void };

export function TargetArmDialog({ projectId, arm, onSaved, onClose }: Props) {
  const builtIn = useBuiltInArms();
  const before = arm?.options ?? NO_ARM;
  const [form, setForm] = useState(arm ? formOf(before, arm.robot.name) : blankForm(""));

  async function run() {
    const options = edited(before, form);
    // Unchanged, it must not undo what another tablet has saved since.
    if (!same(options, before)) await api.put(armPath(projectId), options);
    onSaved();
  }

  return (
    <Dialog
      wide
      title={t("Target arm")}
      action={{ label: t("Save"), run, disabled: !readForm(form).options.robot }}
      onClose={onClose}
    >
      {arm?.placement && (
        <Notice>
          {t(
            "Joint speeds, the widest opening and the radius leave the placement as it is. Any other change may move a base that is not given by hand.",
          )}
        </Notice>
      )}
      <SelectField
        label={t("Arm")}
        hint={t("The arm that is to repeat this project's takes, one for each hand.")}
        options={[
          ...(form.arm ? [] : [["", t("Choose…")] as const]),
          ...builtIn,
          [URDF, t("From a URDF file")],
        ]}
        value={form.arm}
        onChange={(chosen) => setForm(withArm(form, chosen))}
      />
      {form.arm && <ArmFields form={form} onChange={setForm} placement={arm?.placement} />}
    </Dialog>
  );
}
