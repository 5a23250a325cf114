import { useState } from "preact/hooks";
import { api } from "../core/api";
import { t } from "../core/language";
import { Dialog } from "../ui/Dialog";
import { optionsOf, SelectField, Switch, TextField } from "../ui/fields";
import {
  type Destination,
  type Entry,
  FORMS,
  type Kind,
  keyNames,
  kindNames,
} from "./destinationKinds";

type Props = {
  /** The one to replace. Without it, one is added under a name that is not `taken`. */
  editing?: Destination;
  taken: Destination[];
  onSaved: () => void;
  onClose: () => void;
};

export function DestinationDialog({ editing, taken, onSaved, onClose }: Props) {
  const [name, setName] = useState(editing?.name ?? "");
  const [kind, setKind] = useState<Kind>(editing?.kind ?? "folder");
  const [typed, setTyped] = useState<Record<string, string | number | boolean | null>>({
    ...editing,
  });
  const valueFor = ({ key, is }: Entry) =>
    typed[key] ?? (is === "on" || is === "off" ? is === "on" : "");

  async function run() {
    const id = name.trim();
    if (!editing && taken.some((other) => other.name === id))
      throw new Error(t("A destination has that name already."));
    const given = FORMS[kind].filter((entry) => entry.is === "secret" || valueFor(entry) !== "");
    const body = Object.fromEntries(given.map((entry) => [entry.key, valueFor(entry)]));
    await api.put(`/destinations/${encodeURIComponent(id)}`, { ...body, name: id, kind });
    onSaved();
  }

  function changeKind(next: Kind) {
    setKind(next);
    setTyped({}); // one service's token must not be sent to another
  }

  function field(entry: Entry) {
    const { key, is, example } = entry;
    const value = valueFor(entry);
    const shared = {
      label: keyNames()[key],
      onChange: (next: string | boolean) => setTyped({ ...typed, [key]: next }),
    };
    if (typeof value === "boolean") return <Switch key={key} {...shared} value={value} />;
    return (
      <TextField
        key={key}
        {...shared}
        value={String(value)}
        placeholder={example}
        required={is === "required" || is === "secret"}
        hint={is === "optional" || is === "pem" ? t("Optional") : undefined}
        secret={is === "secret"}
        rows={is === "pem" ? 3 : undefined}
      />
    );
  }

  return (
    <Dialog
      wide
      title={editing ? t("Edit destination") : t("Add destination")}
      action={{ label: t("Save"), run }}
      onClose={onClose}
    >
      <div class="columns">
        <TextField
          label={t("Name")}
          hint={t("Letters, digits, dots and hyphens")}
          required
          maxLength={64}
          disabled={Boolean(editing)}
          value={name}
          onChange={setName}
        />
        <SelectField
          label={t("Kind")}
          options={optionsOf(kindNames())}
          value={kind}
          onChange={changeKind}
        />
        {FORMS[kind].map(field)}
      </div>
      {FORMS[kind].some(({ is }) => is === "secret") && (
        <small>
          {t(
            "Secrets stay on the backpack and are never shown again, so each edit asks for them anew.",
          )}
        </small>
      )}
    </Dialog>
  );
}
