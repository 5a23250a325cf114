import { useState } from "preact/hooks";
import { t as forms } from "../catalog/words";
import { api } from "../core/api";
import { Dialog } from "../ui/Dialog";
import { optionsOf, SelectField, Switch, TextField } from "../ui/fields";
import { type Destination, type Entry, FORMS, KEY_NAMES, KIND_NAMES, type Kind } from "./kinds";
import { t } from "./words";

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
    if (!editing && taken.some((other) => other.name === id)) throw new Error(t.nameTaken);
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
      label: KEY_NAMES[key],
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
        hint={is === "optional" || is === "pem" ? t.optional : undefined}
        secret={is === "secret"}
        rows={is === "pem" ? 3 : undefined}
      />
    );
  }

  return (
    <Dialog
      wide
      title={editing ? t.editDestination : t.addDestination}
      action={{ label: forms.save, run }}
      onClose={onClose}
    >
      <div class="columns">
        <TextField
          label={t.name}
          hint={t.nameRule}
          required
          maxLength={64}
          disabled={Boolean(editing)}
          value={name}
          onChange={setName}
        />
        <SelectField
          label={t.kind}
          options={optionsOf(KIND_NAMES)}
          value={kind}
          onChange={changeKind}
        />
        {FORMS[kind].map(field)}
      </div>
      {FORMS[kind].some(({ is }) => is === "secret") && <small>{t.writeOnly}</small>}
    </Dialog>
  );
}
