import { useLayoutEffect, useState } from "preact/hooks";
import { SettingsFacts } from "../catalog/SettingsFacts";
import { chordOf, shortcut } from "../monitor/shortcut";
import type { PageProps } from "../shell/pages";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { TextField } from "../ui/fields";
import { toast, toastError } from "../ui/toasts";
import { changePreferences } from "./preferences";
import { t } from "./words";

export function Capture({ status: { target, preferences } }: PageProps) {
  return (
    <div class="columns">
      <Card title={t.projectSettings} aside={target && <Badge>{t.frozen}</Badge>}>
        <p class="muted">{target?.project.name ?? t.noProject}</p>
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
    toast(t.saved);
  }

  function submit(event: Event) {
    event.preventDefault();
    save().catch(toastError);
  }

  return (
    <Card title={t.operator}>
      <form class="stack" onSubmit={submit}>
        <TextField
          label={t.operatorName}
          hint={t.operatorHint}
          maxLength={100}
          value={typed ?? saved}
          onChange={setTyped}
        />
        <Button submit kind="primary" disabled={typed === undefined}>
          {t.save}
        </Button>
      </form>
    </Card>
  );
}

function Shortcut() {
  const [listening, setListening] = useState(false);
  useLayoutEffect(() => {
    if (!listening) return;
    function bind(event: KeyboardEvent) {
      const chord = chordOf(event);
      if (!chord) return;
      event.preventDefault();
      if (chord !== "Escape") shortcut.value = chord;
      setListening(false);
    }
    addEventListener("keydown", bind);
    return () => removeEventListener("keydown", bind);
  }, [listening]);

  return (
    <Card title={t.shortcut} aside={<kbd>{shortcut.value || t.unbound}</kbd>}>
      <small>{t.shortcutHint}</small>
      <div class="row">
        <Button kind={listening ? "primary" : "plain"} onClick={() => setListening(!listening)}>
          {listening ? t.pressKey : t.bind}
        </Button>
        <Button disabled={!shortcut.value} onClick={() => (shortcut.value = "")}>
          {t.clear}
        </Button>
      </div>
    </Card>
  );
}
