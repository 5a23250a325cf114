/** The steps that only explain a setting which System also has. */

import { LANGUAGES, languageName } from "../core/catalogue";
import { language, t } from "../core/language";
import { guide, type PageProps } from "../core/live";
import { DataDisk } from "../settings/DataDisk";
import { NameForm } from "../settings/NameForm";
import { Sound } from "../settings/PlainSettings";
import { RestartNotice } from "../settings/RestartNotice";
import { useSettings } from "../settings/state";
import { changePreferences } from "../system/preferences";
import { Prompt } from "../system/Voice";
import { ChoiceField } from "../ui/fields";
import { Loaded } from "../ui/Loaded";
import { toastError } from "../ui/toasts";

export function LanguageStep({ status: { preferences } }: PageProps) {
  const options = LANGUAGES.map((each) => [each, languageName(each)] as const);
  const setVoice = (language: string) => changePreferences({ language }).catch(toastError);
  function setBoth(chosen: string) {
    language.value = chosen;
    setVoice(chosen);
  }
  return (
    <>
      <p>
        {t(
          "These steps lead to a first take. Next skips whatever you leave undone, and all of it can be changed later under System.",
        )}
      </p>
      <div class="card stack">
        <ChoiceField
          label={t("Language of this browser")}
          options={options}
          value={language.value}
          onChange={setBoth}
        />
        <ChoiceField
          label={t("Audio language")}
          options={options}
          value={preferences.language}
          onChange={setVoice}
        />
        <Prompt name="saved" line={guide.value?.prompts.saved?.[preferences.language] ?? ""} />
      </div>
      <p>{t("Play that prompt. If you hear nothing, choose your speaker here.")}</p>
      <Loaded resource={useSettings()}>
        {(state) => (
          <>
            <RestartNotice restart={state.restart} />
            <Sound state={state} />
          </>
        )}
      </Loaded>
    </>
  );
}

export function NameStep() {
  return (
    <>
      <p>
        {t(
          "The name tells this backpack from the others: in its takes, its hotspot and its address.",
        )}
      </p>
      <div class="card stack">
        <NameForm />
      </div>
    </>
  );
}

export function DiskStep() {
  return (
    <>
      <p>
        {t(
          "Choose where takes are recorded. Do it now, as projects stay on the disk that they were made on.",
        )}
      </p>
      <DataDisk />
    </>
  );
}

export function NetworkStep() {
  return (
    <>
      <p>
        {t(
          "The backpack records without a network. To upload, or to reach it from the site's Wi-Fi, join that under System, Network.",
        )}
      </p>
      <p>
        {t(
          "If you ever lose its address, double-click the button of the right gripper between takes. The backpack then says how to reach it.",
        )}
      </p>
    </>
  );
}
