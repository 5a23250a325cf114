import { Play } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../core/api";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { Explained } from "../problems/Explained";
import { explainDevice } from "../problems/explain";
import { CODES } from "../problems/sentences";
import type { PageProps } from "../shell/pages";
import { Lamp } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { ChoiceField, Field, optionsOf, Switch } from "../ui/fields";
import { Loaded } from "../ui/Loaded";
import { toastError } from "../ui/toasts";
import { changePreferences } from "./preferences";
import { t } from "./words";

const LANGUAGES = { en: "English", zh: "中文" };

const change: typeof changePreferences = (values) => changePreferences(values).catch(toastError);

export function Voice({ status: { preferences } }: PageProps) {
  const guide = useResource(() => api.get<Schema<"Guide">>("/guide"), []);
  return (
    <div class="columns">
      <Card title={t.voice}>
        <Switch
          label={t.announcements}
          hint={t.announcementsHint}
          value={preferences.voice}
          onChange={(voice) => change({ voice })}
        />
        <Volume saved={preferences.volume} />
        <ChoiceField
          label={t.audioLanguage}
          hint={t.audioLanguageHint}
          options={optionsOf(LANGUAGES)}
          value={preferences.language}
          onChange={(language) => change({ language })}
        />
      </Card>
      <Card title={t.prompts}>
        <Loaded resource={guide}>
          {({ prompts }) =>
            Object.entries(prompts).map(([name, text]) => (
              <Prompt key={name} name={name} line={text[preferences.language]} />
            ))
          }
        </Loaded>
      </Card>
    </div>
  );
}

/** Saved when the finger lifts, not at each step of the way. */
function Volume({ saved }: { saved: number }) {
  const [dragged, setDragged] = useState<number>();
  return (
    <Field label={`${t.volume} ${dragged ?? saved}`}>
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

function NotPlayed({ problem }: { problem: string }) {
  const { text, detail } = explainDevice(problem, CODES.voice_unavailable);
  return <Explained text={t.notPlayed(text)} detail={detail} />;
}

function Prompt({ name, line }: { name: string; line: string }) {
  const [playback, setPlayback] = useState<Schema<"Playback">>();
  const play = async () => setPlayback(await api.post(`/voice/${name}/preview`));
  return (
    <div class="prompt">
      <Button icon={Play} label={t.preview(line)} onClick={play} />
      <div>
        <p>{line}</p>
        {playback?.played && <Lamp tone="good">{t.played(playback.output)}</Lamp>}
        {playback?.played === false && (
          <Lamp tone="bad">
            <NotPlayed problem={playback.problem} />
          </Lamp>
        )}
      </div>
    </div>
  );
}
