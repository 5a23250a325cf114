import { t } from "../core/language";
import { NumberField } from "../ui/fields";

type Props = { label: string; value: number; onChange: (minutes: number) => void };

export function LongestTakeField({ label, value, onChange }: Props) {
  return (
    <NumberField
      label={label}
      hint={t("A take is stopped and saved at this length. You can change it later.")}
      required
      min={0.05}
      max={120}
      step="any"
      value={value}
      onChange={(minutes) => minutes !== null && onChange(minutes)}
    />
  );
}
