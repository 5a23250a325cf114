import { useState } from "preact/hooks";
import { api } from "../core/api";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Opening } from "../monitor/Motion";
import type { Side } from "../scene/frame";
import { NumberField } from "../ui/fields";
import { Wizard, type WizardProps } from "./Wizard";

type Calibration = Schema<"Calibration">;
type Props = WizardProps & { side: Side; measuredMm: number | null };

/** Asks for one measurement with a ruler. The daemon judges it. */
export function OpenWidthWizard({ side, measuredMm, ...props }: Props) {
  const [typedMm, setTypedMm] = useState(measuredMm);
  const path = `/calibration/width/${side}`;

  const result = (now: Calibration) =>
    t("New takes use an open width of {mm} mm. Takes that have a measurement keep it.", {
      mm: now.grippers[side]?.open_width_mm ?? "",
    });
  const clear = {
    label: t("Use the maker's value"),
    run: () => api.delete<Calibration>(path).then(result),
  };
  const store = {
    label: t("Store"),
    run: () => api.put<Calibration>(path, { open_width_mm: typedMm }).then(result),
    disabled: typedMm === null,
  };
  return (
    <Wizard
      {...props}
      instruction={t(
        "Open the jaws fully, against the stop. With a ruler, measure between the inner faces of the fingertips, at their very ends.",
      )}
      steps={measuredMm === null ? [store] : [clear, store]}
    >
      <Opening side={side} />
      <NumberField
        label={t("Open width in millimetres")}
        step="any"
        value={typedMm}
        onChange={setTypedMm}
      />
    </Wizard>
  );
}
