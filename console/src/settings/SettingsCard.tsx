import { Lock, Pencil } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { t } from "../core/language";
import { betweenTakes } from "../core/live";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card, Facts } from "../ui/Card";
import { useDialog } from "../ui/useDialog";
import type { SettingsState } from "./state";

type Props = {
  title: string;
  state: SettingsState;
  /** `setting` is its name among those that the file may fix. */
  rows: [setting: string, label: string, value: ComponentChildren][];
  dialog: (close: () => void) => ComponentChildren;
  children?: ComponentChildren;
};

/** Some settings as they stand, and a dialog that changes those that are not fixed. */
export function SettingsCard({ title, state: { fixed }, rows, dialog, children }: Props) {
  const { shown, open, close } = useDialog();
  const edit = rows.some(([setting]) => !fixed.includes(setting)) && (
    <Button
      icon={Pencil}
      label={t("Change: {title}", { title })}
      disabled={!betweenTakes.value}
      onClick={() => open(dialog(close))}
    />
  );
  return (
    <Card title={title} aside={edit} class="settings-card">
      <Facts
        rows={rows.map(([setting, label, value]) => [
          label,
          <>
            {value} {fixed.includes(setting) && <Fixed />}
          </>,
        ])}
      />
      {children}
      {shown}
    </Card>
  );
}

export function Fixed() {
  return (
    <Badge>
      <Lock size={12} aria-hidden /> {t("Fixed")}
    </Badge>
  );
}

export const fixedWords = (file: string) =>
  t("What is marked as fixed is set in the file {file}, which wins over this page.", { file });
