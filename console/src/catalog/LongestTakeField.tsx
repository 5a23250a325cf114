import { t } from "../core/language";
import { settingNames } from "../core/names";
import { NumberField } from "../ui/fields";

type Props = { value: number; onChange: (minutes: number) => void };

export function LongestTakeField({ value, onChange }: Props) {
  return (
    <NumberField
      label={settingNames().max_take_minutes}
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
