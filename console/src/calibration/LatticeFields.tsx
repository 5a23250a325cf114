import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { SelectField } from "../ui/fields";

type Lattice = Schema<"Lattice">;
type Props = { value: Lattice; onChange: (value: Lattice) => void; disabled?: boolean };

const COUNTS = Array.from({ length: 17 }, (_, index) => String(index + 4));

/** How many corners a checkerboard has, or how many pins a plate. */
export function LatticeFields({ value, onChange, disabled }: Props) {
  return (
    <div class="lattice">
      {(["columns", "rows"] as const).map((axis) => (
        <SelectField
          key={axis}
          label={axis === "columns" ? t("Across") : t("Down")}
          options={COUNTS.map((count) => [count, count])}
          value={String(value[axis])}
          onChange={(count) => onChange({ ...value, [axis]: Number(count) })}
          disabled={disabled}
        />
      ))}
    </div>
  );
}
