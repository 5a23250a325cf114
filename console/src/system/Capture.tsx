import { useState } from "preact/hooks";
import { SettingsFacts } from "../catalog/SettingsFacts";
import { t } from "../core/language";
import type { PageProps } from "../core/live";
import { href } from "../core/router";
import { shortcut } from "../monitor/shortcut";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { TextField } from "../ui/fields";
import { useChords } from "../ui/keys";
import { toast, toastError } from "../ui/toasts";
import { changePreferences } from "./preferences";

export function Capture({ status: { target, preferences } }: PageProps) {
  return (
    <div class="columns">
      <Card title={t("Current project")}>
        <p class="muted">
          {target ? (
            <a href={href("projects", target.project.id)}>{target.project.name}</a>
          ) : (
            t("No project is selected.")
          )}
        </p>
        {target && <SettingsFacts project={target.project} />}
      </Card>
      <div class="stack">
        <Operator saved={preferences.operator} />
        <Shortcut />
      </div>
    </div>
  );
}

function Operator({ saved }: { saved: string }) {
  const [typed, setTyped] = useState<string>();

  async function save() {
    await changePreferences({ operator: typed });
    setTyped(undefined);
    toast(t("Saved."));
  }

  function submit(event: Event) {
    event.preventDefault();
    save().catch(toastError);
  }

  return (
    <Card title={t("Operator")}>
      <form class="stack" onSubmit={submit}>
        <TextField
          label={t("Operator's name")}
          hint={t("Written into each episode from now on.")}
          maxLength={100}
          value={typed ?? saved}
          onChange={setTyped}
        />
        <Button submit kind="primary" disabled={typed === undefined}>
          {t("Save")}
        </Button>
      </form>
    </Card>
  );
}

function Shortcut() {
  const [listening, setListening] = useState(false);
  function bind(chord: string) {
    if (chord !== "Escape") shortcut.value = chord;
    setListening(false);
  }
  useChords((chord) => (listening ? () => bind(chord) : undefined));

  return (
    <Card
      title={t("Recording shortcut")}
      aside={<kbd>{shortcut.value || t.inContext("no key is bound", "None")}</kbd>}
    >
      <small>
        {t("Starts and stops a take on the Monitor page, in this browser. A USB pedal works too.")}
      </small>
      <div class="row">
        <Button kind={listening ? "primary" : "plain"} onClick={() => setListening(!listening)}>
          {listening ? t("Press a key, or Esc…") : t("Bind a key")}
        </Button>
        <Button disabled={!shortcut.value} onClick={() => (shortcut.value = "")}>
          {t("Clear")}
        </Button>
      </div>
    </Card>
  );
}
