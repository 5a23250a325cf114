import { listAll } from "../core/api";
import { t } from "../core/language";
import { useResource } from "../core/resource";
import { href } from "../core/router";
import { SelectField } from "../ui/fields";

type Props = {
  label: string;
  /** What it means to choose none. */
  blank: string;
  value: string | null;
  onChange: (name: string | null) => void;
};

export function useDestinationNames() {
  return useResource(() => listAll<{ name: string }>("/destinations"), []).value;
}

/** Chooses one of the backpack's destinations, or leads to where they are set up. */
export function DestinationField(props: Props) {
  const known = useDestinationNames();
  return (
    <div class="field">
      <DestinationSelect {...props} known={known} />
      {known?.length === 0 && (
        <a href={href("system", "destinations")}>{t("Set up a destination")}</a>
      )}
    </div>
  );
}

/** A project can still be bound to a destination that has been removed. That shows. */
export function DestinationSelect({
  label,
  blank,
  value,
  onChange,
  known,
}: Props & { known?: { name: string }[] }) {
  const options = (known ?? []).map(({ name }) => [name, name] as const);
  if (value && !options.some(([name]) => name === value))
    options.push([value, known ? t("{name} (removed)", { name: value }) : value]);
  return (
    <SelectField
      label={label}
      options={[["", blank], ...options]}
      value={value ?? ""}
      onChange={(name) => onChange(name || null)}
    />
  );
}
