import { SETTING_NAMES } from "../core/names";
import { NumberField } from "../ui/fields";
import { t } from "./words";

type Props = { value: number; onChange: (minutes: number) => void };

export function LongestTakeField({ value, onChange }: Props) {
  return (
    <NumberField
      label={SETTING_NAMES.max_take_minutes}
      hint={t.longestTakeHint}
      required
      min={0.05}
      max={120}
      step="any"
      value={value}
      onChange={(minutes) => minutes !== null && onChange(minutes)}
    />
  );
}
