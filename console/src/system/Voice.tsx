import { Play } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../core/api";
import { LANGUAGES, languageName } from "../core/catalogue";
import { said, t, translationOf } from "../core/language";
import { guide, type PageProps } from "../core/live";
import type { Schema } from "../core/schema";
import { Lamp } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Explained } from "../ui/Explained";
import { ChoiceField, Field, Switch } from "../ui/fields";
import { toastError } from "../ui/toasts";
import { changePreferences } from "./preferences";

const change: typeof changePreferences = (values) => changePreferences(values).catch(toastError);

export function Voice({ status: { preferences } }: PageProps) {
  return (
    <div class="columns">
      <Card title={t("Voice")}>
        <Switch
          label={t("Voice announcements")}
          hint={t("Played by the backpack, with no tablet needed.")}
          value={preferences.voice}
          onChange={(voice) => change({ voice })}
        />
        <Volume saved={preferences.volume} />
        <ChoiceField
          label={t("Audio language")}
          hint={t("The backpack keeps it, whatever language a console shows.")}
          options={LANGUAGES.map((each) => [each, languageName(each)])}
          value={preferences.language}
          onChange={(language) => change({ language })}
        />
      </Card>
      <Card title={t("Prompts")}>
        {Object.entries(guide.value?.prompts ?? {}).map(([name, lines]) => (
          <Prompt key={name} name={name} line={lines[preferences.language] ?? ""} />
        ))}
      </Card>
      <Tones />
    </div>
  );
}

export function Tones() {
  return (
    <Card title={t("Tones")}>
      {Object.entries(guide.value?.tones ?? {}).map(([name, tone]) => (
        <Prompt key={name} name={name} line={said(tone)} />
      ))}
    </Card>
  );
}

/** Saved when the finger lifts, not at each step of the way. */
function Volume({ saved }: { saved: number }) {
  const [dragged, setDragged] = useState<number>();
  return (
    <Field label={`${t("Volume")} ${dragged ?? saved}`}>
      {(control) => (
        <input
          {...control}
          type="range"
          value={dragged ?? saved}
          onInput={(event) => setDragged(event.currentTarget.valueAsNumber)}
          onChange={(event) =>
            change({ volume: event.currentTarget.valueAsNumber }).then(() => setDragged(undefined))
          }
        />
      )}
    </Field>
  );
}

export function Prompt({ name, line }: { name: string; line: string }) {
  const [playback, setPlayback] = useState<Schema<"PlayResult">>();
  const play = async () => setPlayback(await api.post(`/voice/${name}/preview`));
  return (
    <div class="prompt">
      <Button icon={Play} label={t("Play “{line}”", { line })} onClick={play} />
      <div>
        <p>{line}</p>
        {playback?.played && (
          <Lamp tone="good">{t("Played through {output}", { output: playback.output })}</Lamp>
        )}
        {playback?.played === false && (
          <Lamp tone="bad">
            <Explained
              text={t("Not played: {why}", {
                why: translationOf(playback, "problem") ?? playback.problem,
              })}
            />
          </Lamp>
        )}
      </div>
    </div>
  );
}
